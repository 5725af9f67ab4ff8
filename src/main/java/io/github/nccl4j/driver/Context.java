package io.github.nccl4j.driver;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.cuda.CUuuid_st;
import io.github.nccl4j.bindings.cuda.CudaH;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HexFormat;
import java.util.function.IntSupplier;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * One GPU and its primary context, which the CUDA runtime and libnccl use too. The context is made on first use and
 * kept until the process ends.
 *
 * <p>The current context belongs to an OS thread, and a virtual thread changes OS thread when it blocks. So nothing
 * within an {@link #enter} may take a lock, park or yield.
 */
public final class Context {
    /** Where {@code cuCtxPopCurrent} writes the context that it popped. Never read. */
    private static final MemorySegment POPPED = Arena.global().allocate(JAVA_LONG);

    private final int ordinal;
    private final int device;
    private final Reclaimer reclaimer = new Reclaimer();
    private volatile @Nullable MemorySegment handle;

    Context(int ordinal) {
        this.ordinal = ordinal;
        this.device = Cuda.getInt("cuDeviceGet", out -> CudaH.cuDeviceGet(out, ordinal));
    }

    public int ordinal() {
        return ordinal;
    }

    public Reclaimer reclaimer() {
        return reclaimer;
    }

    public MemorySegment handle() {
        MemorySegment known = handle;
        if (known == null) {
            // Two threads may both retain it, which is harmless: it is never released.
            String name = "cuDevicePrimaryCtxRetain on " + this;
            known = MemorySegment.ofAddress(Cuda.getLong(name, out -> CudaH.cuDevicePrimaryCtxRetain(out, device)));
            handle = known;
        }
        return known;
    }

    /** Makes the context current, until the result is closed. Allocates nothing. */
    public Binding enter() {
        Cuda.check(CudaH.cuCtxPushCurrent_v2(handle()), "cuCtxPushCurrent");
        return Binding.CURRENT;
    }

    /** The time for which a context is current on this thread. */
    public enum Binding implements AutoCloseable {
        CURRENT;

        /** Restores the context that the thread had before. */
        @Override
        public void close() {
            Cuda.checkQuietly(CudaH.cuCtxPopCurrent_v2(POPPED), "cuCtxPopCurrent");
        }
    }

    /**
     * Makes one driver call in this context and returns its result code. For its length the thread is in the relaxed
     * capture mode: otherwise an allocation or a query would spoil a capture that other code has begun.
     */
    public int call(IntSupplier call) {
        try (Arena arena = Arena.ofConfined();
                var _ = enter()) {
            MemorySegment mode = arena.allocateFrom(JAVA_INT, CudaH.CU_STREAM_CAPTURE_MODE_RELAXED());
            try {
                CudaH.cuThreadExchangeStreamCaptureMode(mode);
                return call.getAsInt();
            } finally {
                CudaH.cuThreadExchangeStreamCaptureMode(mode);
            }
        }
    }

    public void run(String name, IntSupplier call) {
        Cuda.check(call(call), name);
    }

    public void runQuietly(String name, IntSupplier call) {
        Cuda.checkQuietly(call(call), name);
    }

    /** Makes a driver call whose first argument receives a handle. */
    public MemorySegment create(String name, ToIntFunction<MemorySegment> call) {
        return MemorySegment.ofAddress(get(name, call));
    }

    /** Makes a driver call in this context, and returns the int or long that it writes to the place that it is given. */
    public long get(String name, ToIntFunction<MemorySegment> call) {
        return Cuda.getLong(name, out -> call(() -> call.applyAsInt(out)));
    }

    /** Allocates host memory that every device can reach at its host address. */
    public MemorySegment pin(long bytes) {
        int flags = CudaH.CU_MEMHOSTALLOC_PORTABLE() | CudaH.CU_MEMHOSTALLOC_DEVICEMAP();
        return create("cuMemHostAlloc", out -> CudaH.cuMemHostAlloc(out, Math.max(bytes, 1), flags));
    }

    public String name() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = arena.allocate(256);
            Cuda.check(CudaH.cuDeviceGetName(name, (int) name.byteSize() - 1, device), "cuDeviceGetName");
            return name.getString(0);
        }
    }

    /** Returns 32 hex digits that name the GPU, or the MIG instance, in every process. */
    public String uuid() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment uuid = CUuuid_st.allocate(arena);
            Cuda.check(CudaH.cuDeviceGetUuid_v2(uuid, device), "cuDeviceGetUuid");
            return HexFormat.of().formatHex(uuid.toArray(JAVA_BYTE));
        }
    }

    public int attribute(int attribute) {
        return Cuda.getInt("cuDeviceGetAttribute", out -> CudaH.cuDeviceGetAttribute(out, attribute, device));
    }

    /** Returns the compute capability as in {@code sm_90}. */
    public int architecture() {
        return 10 * attribute(CudaH.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR())
                + attribute(CudaH.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR());
    }

    public int multiprocessors() {
        return attribute(CudaH.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT());
    }

    public long totalBytes() {
        return Cuda.getLong("cuDeviceTotalMem", out -> CudaH.cuDeviceTotalMem_v2(out, device));
    }

    public long freeBytes() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment total = arena.allocate(JAVA_LONG);
            return get("cuMemGetInfo", out -> CudaH.cuMemGetInfo_v2(out, total));
        }
    }

    public boolean canReach(Context peer) {
        return Cuda.getInt("cuDeviceCanAccessPeer", out -> CudaH.cuDeviceCanAccessPeer(out, device, peer.device)) != 0;
    }

    /** Lets this device's kernels use the peer's memory. */
    public void reach(Context peer) {
        MemorySegment theirs = peer.handle();
        int result = call(() -> CudaH.cuCtxEnablePeerAccess(theirs, 0));
        if (result != CudaH.CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED()) {
            Cuda.check(result, "cuCtxEnablePeerAccess from " + this + " to " + peer);
        }
    }

    @Override
    public String toString() {
        return "GPU " + ordinal;
    }
}
