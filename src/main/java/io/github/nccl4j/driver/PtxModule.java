package io.github.nccl4j.driver;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.error.CudaException;
import io.github.nccl4j.sync.Shared;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.ToIntFunction;

/** PTX that the driver has compiled for one device. Loading can wait for the kernels that are running there. */
public final class PtxModule extends Shared {
    private static final int LOG_BYTES = 8192;

    private final Context context;
    private final MemorySegment handle;
    private final AtomicBoolean closed = new AtomicBoolean();

    private PtxModule(Context context, MemorySegment handle) {
        this.context = context;
        this.handle = handle;
    }

    public static PtxModule load(Context context, String name, String ptx) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment image = arena.allocateFrom(ptx);
            MemorySegment log = arena.allocate(LOG_BYTES + 1);
            MemorySegment options = arena.allocateFrom(
                    JAVA_INT, CudaH.CU_JIT_ERROR_LOG_BUFFER(), CudaH.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES());
            MemorySegment values = arena.allocateFrom(JAVA_LONG, log.address(), LOG_BYTES);
            try {
                ToIntFunction<MemorySegment> load = out -> CudaH.cuModuleLoadDataEx(out, image, 2, options, values);
                return new PtxModule(context, context.create("loading " + name + " on " + context, load));
            } catch (CudaException e) {
                throw new CudaException((e.getMessage() + "\n" + log.getString(0)).strip(), e.code());
            }
        }
    }

    /** Returns a kernel's handle. Asking for it also loads it, where the driver loads lazily. */
    public MemorySegment function(String name) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment text = arena.allocateFrom(name);
            return context.create("finding the kernel " + name, out -> CudaH.cuModuleGetFunction(out, handle, text));
        }
    }

    /** Returns how many blocks of a kernel one SM holds at once. */
    public static int blocksPerMultiprocessor(Context context, MemorySegment function, int threads) {
        return (int) context.get(
                "cuOccupancyMaxActiveBlocksPerMultiprocessor",
                out -> CudaH.cuOccupancyMaxActiveBlocksPerMultiprocessor(out, function, threads, 0));
    }

    public void requireOpen() {
        if (closed.get()) {
            throw new IllegalStateException(this + " is closed; load it again");
        }
    }

    public void close() {
        if (closed.compareAndSet(false, true)) {
            release();
        }
    }

    @Override
    protected void dispose() {
        context.reclaimer().whenIdle(() -> context.runQuietly("cuModuleUnload", () -> CudaH.cuModuleUnload(handle)));
    }

    @Override
    public String toString() {
        return "the module";
    }
}
