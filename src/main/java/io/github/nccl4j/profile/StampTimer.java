package io.github.nccl4j.profile;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.driver.Context;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.DeviceMemory;
import io.github.nccl4j.stream.CudaQueue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Times our kernels and the work on host memory, which write their clock as they start and end. That takes no call to the driver. */
final class StampTimer implements LaunchTimer {
    static final int START = 0;
    static final int END = 1;

    private static final VarHandle WORD = JAVA_LONG.varHandle();

    private static final long SLOT_BYTES = 2 * Long.BYTES;

    /** Ranks on one GPU read one clock, and so line up exactly. */
    private static final Map<Context, DeviceClock> CLOCKS = new ConcurrentHashMap<>();

    private final MemorySegment stamps;
    private final @Nullable Allocation pinned;
    private final @Nullable DeviceClock clock;

    StampTimer(@Nullable Context gpu) {
        long bytes = SLOTS * SLOT_BYTES;
        this.pinned = gpu == null ? null : DeviceMemory.allocatePinned(gpu, bytes, "the profiler's time stamps");
        this.stamps = pinned == null ? Arena.ofAuto().allocate(bytes, Long.BYTES) : pinned.segment();
        this.clock = gpu == null ? null : CLOCKS.computeIfAbsent(gpu, _ -> new DeviceClock());
    }

    @Override
    public long before(int slot, CudaQueue queue, long now) {
        return stamps.address() + slot * SLOT_BYTES;
    }

    /** Does on the host what a kernel does. */
    void stamp(int slot, int word) {
        // Partner: read().
        WORD.setRelease(stamps, slot * SLOT_BYTES + (long) word * Long.BYTES, System.nanoTime());
    }

    @Override
    public long start(int slot, long enqueued, long notBefore) {
        long start = read(slot, START);
        return start == 0 ? NOT_YET : observe(start, notBefore);
    }

    @Override
    public long duration(int slot, long notBefore) {
        long end = read(slot, END);
        if (end == 0) {
            return NOT_YET;
        }
        observe(end, notBefore);
        long start = read(slot, START);
        stamps.asSlice(slot * SLOT_BYTES, SLOT_BYTES).fill((byte) 0);
        return Math.max(0, end - start);
    }

    private long observe(long stamp, long notBefore) {
        return clock == null ? stamp : clock.observe(stamp, notBefore, System.nanoTime());
    }

    private long read(int slot, int word) {
        // Partner: stamp(), or the kernel's stores in block.cuh.
        return (long) WORD.getAcquire(stamps, slot * SLOT_BYTES + (long) word * Long.BYTES);
    }

    /** The memory is freed when the device is next idle, so a kernel that still runs can write to it. */
    @Override
    public void close() {
        if (pinned != null) {
            pinned.close();
        }
    }
}
