package io.github.nccl4j.sync;

import java.util.concurrent.locks.LockSupport;

/**
 * What a polling thread does between two looks. It spins, then yields, then parks for a sixteenth of the time that it
 * has already waited, so a park adds little to any wait. {@link LockSupport#unpark} ends a park early.
 *
 * @param spinNanos until when it keeps its core
 * @param yieldNanos until when it yields rather than parks
 */
public record Backoff(long spinNanos, long yieldNanos, long longestParkNanos) {
    /** For work on a GPU. A park oversleeps by 50 µs or more, which would show in the time of any shorter operation. */
    public static final Backoff DEVICE = new Backoff(100_000, 20_000_000, 1_000_000);

    /** For work on the host, which competes with the waiter for a core. */
    public static final Backoff HOST = new Backoff(0, 200_000, 1_000_000);

    /** For what is slow anyway. */
    public static final Backoff PARK = new Backoff(0, 0, 1_000_000);

    /** For a condition that blocks for a while by itself. */
    public static final Backoff NONE = new Backoff(0, 0, 0);

    /** Lets time pass once, in a wait that has lasted so long. */
    @SuppressWarnings("ThreadPriorityCheck") // only speed depends on whether a yield lets another thread run
    public void idle(long waitedNanos) {
        // A virtual thread's peers may need its carrier.
        if (waitedNanos < spinNanos && !Thread.currentThread().isVirtual()) {
            Thread.onSpinWait();
        } else if (waitedNanos < yieldNanos) {
            Thread.yield();
        } else {
            LockSupport.parkNanos(Math.min(waitedNanos / 16, longestParkNanos));
        }
    }
}
