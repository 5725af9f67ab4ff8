package io.github.nccl4j.profile;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.driver.Context;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.DeviceMemory;
import io.github.nccl4j.stream.CudaQueue;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Times our own kernels, which write the device's clock to pinned memory. That takes no call to the driver. */
final class StampTimer implements LaunchTimer.DeviceTimer {
    private static final VarHandle WORD = JAVA_LONG.varHandle();

    private static final long SLOT_BYTES = 2 * Long.BYTES;

    /** Ranks on one GPU read one clock, and so line up exactly. */
    private static final Map<Context, DeviceClock> CLOCKS = new ConcurrentHashMap<>();

    private final Allocation memory;
    private final MemorySegment stamps;
    private final DeviceClock clock;

    StampTimer(Context context) {
        this.memory = DeviceMemory.allocatePinned(context, SLOTS * SLOT_BYTES, "the profiler's time stamps");
        this.stamps = memory.segment();
        this.clock = CLOCKS.computeIfAbsent(context, _ -> new DeviceClock());
    }

    @Override
    public long before(int slot, CudaQueue queue, long now) {
        return memory.address() + slot * SLOT_BYTES;
    }

    @Override
    public long start(int slot, long enqueued, long notBefore) {
        long start = read(slot, 0);
        return start == 0 ? NOT_YET : clock.observe(start, notBefore, System.nanoTime());
    }

    @Override
    public long duration(int slot, long notBefore) {
        long end = read(slot, 1);
        if (end == 0) {
            return NOT_YET;
        }
        clock.observe(end, notBefore, System.nanoTime());
        long start = read(slot, 0);
        stamps.asSlice(slot * SLOT_BYTES, SLOT_BYTES).fill((byte) 0);
        return Math.max(0, end - start);
    }

    private long read(int slot, int word) {
        // Partner: the kernel's stores, in block.cuh.
        return (long) WORD.getAcquire(stamps, slot * SLOT_BYTES + (long) word * Long.BYTES);
    }

    /** The memory is freed when the device is next idle, so a kernel that still runs can write to it. */
    @Override
    public void close() {
        memory.close();
    }
}
