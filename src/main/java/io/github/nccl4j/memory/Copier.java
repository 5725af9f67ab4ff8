package io.github.nccl4j.memory;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.sync.Mutex;
import io.github.nccl4j.sync.Waits;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntSupplier;

/**
 * Blocking copies for one device. The driver's own blocking copies use the legacy default stream and cannot take a Java
 * array, so these use a private stream, and pass through two pinned halves: one fills while the other is in flight.
 */
public final class Copier {
    private static final long HALF_BYTES = 4L << 20;
    private static final Map<Context, Copier> ALL = new ConcurrentHashMap<>();

    private final Context context;
    private final CudaQueue queue;
    private final MemorySegment staging;
    private final Mutex stagingLock = new Mutex();

    @SuppressWarnings("restricted")
    private Copier(Context context) {
        this.context = context;
        CudaQueue.reserve(context);
        this.queue = CudaQueue.create(context);
        this.staging = context.pin(2 * HALF_BYTES).reinterpret(2 * HALF_BYTES);
    }

    public static Copier of(Context context) {
        return ALL.computeIfAbsent(context, Copier::new);
    }

    void zero(long address, long bytes) {
        await(enqueue("cuMemsetD8Async", () -> CudaH.cuMemsetD8Async(address, (byte) 0, bytes, queue.handle())));
    }

    /** Copies between two ranges that the driver knows: device or pinned memory. */
    public void copy(long target, long source, long bytes) {
        await(start(target, source, bytes));
    }

    public void upload(long target, MemorySegment source) {
        withStaging(() -> {
            long inFlight = 0;
            for (long at = 0; at < source.byteSize(); at += HALF_BYTES) {
                MemorySegment half = half(at, source);
                MemorySegment.copy(source, at, half, 0, half.byteSize());
                await(inFlight);
                inFlight = start(target + at, half.address(), half.byteSize());
            }
            await(inFlight);
        });
    }

    public void download(MemorySegment target, long source) {
        withStaging(() -> {
            long inFlight = startDownload(0, target, source);
            for (long at = 0; at < target.byteSize(); at += HALF_BYTES) {
                await(inFlight);
                inFlight = startDownload(at + HALF_BYTES, target, source);
                MemorySegment half = half(at, target);
                MemorySegment.copy(half, 0, target, at, half.byteSize());
            }
        });
    }

    private long startDownload(long at, MemorySegment target, long source) {
        if (at >= target.byteSize()) {
            return 0;
        }
        MemorySegment half = half(at, target);
        return start(half.address(), source + at, half.byteSize());
    }

    private MemorySegment half(long at, MemorySegment whole) {
        return staging.asSlice(at % (2 * HALF_BYTES), Math.min(HALF_BYTES, whole.byteSize() - at));
    }

    private void withStaging(Runnable body) {
        try (var _ = stagingLock.hold("another thread's copy", Waits.DEFAULT_LIMIT, FailureLatch.NONE)) {
            // A copy that was interrupted may have left a half in flight.
            queue.synchronize(Waits.DEFAULT_LIMIT);
            body.run();
        }
    }

    private long start(long target, long source, long bytes) {
        return enqueue("cuMemcpyAsync", () -> CudaH.cuMemcpyAsync(target, source, bytes, queue.handle()));
    }

    private long enqueue(String name, IntSupplier call) {
        try (var _ = queue.begin()) {
            context.run(name, call);
            return queue.nextTicket();
        }
    }

    private void await(long ticket) {
        queue.await(ticket, Waits.DEFAULT_LIMIT);
    }
}
