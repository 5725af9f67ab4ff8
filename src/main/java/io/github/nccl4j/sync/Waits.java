package io.github.nccl4j.sync;

import io.github.nccl4j.error.WaitException;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Waiting by polling. A native wait could not be interrupted, would miss a peer's failure, and would hold a virtual
 * thread's carrier, which the peer may need in order to make its call.
 */
public final class Waits {
    /** For waits given no limit. Longer than a communicator's default, whose timeout explains more. */
    public static final Duration DEFAULT_LIMIT = Duration.ofMinutes(30);

    /** A park oversleeps by 50 µs or more, which would show in the time of any shorter device operation. */
    public static final long DEVICE_SPIN_NANOS = 20_000_000;

    /** On the host the waiter competes for a core with the work that it waits for. */
    public static final long HOST_SPIN_NANOS = 200_000;

    private static final long BUSY_NANOS = 100_000;
    private static final long LONGEST_PARK_NANOS = 1_000_000;

    private Waits() {}

    public static void until(BooleanSupplier done, Object what, Duration limit, long spinNanos) {
        long limitNanos = nanos(limit);
        // Only a device works while this thread keeps its core, and a virtual thread's peers may need its carrier.
        long busyNanos =
                spinNanos >= DEVICE_SPIN_NANOS && !Thread.currentThread().isVirtual() ? BUSY_NANOS : 0;
        long start = System.nanoTime();
        while (!done.getAsBoolean()) {
            long waited = System.nanoTime() - start;
            if (Thread.currentThread().isInterrupted()) {
                throw new WaitException("interrupted while waiting for " + what);
            }
            if (waited >= limitNanos) {
                throw new WaitException(
                        what + " did not finish within " + describe(limit) + "; wait again, or pass a longer limit");
            }
            if (waited < busyNanos) {
                Thread.onSpinWait();
            } else if (waited < spinNanos) {
                giveWay();
            } else {
                LockSupport.parkNanos(Math.min(waited / 16, LONGEST_PARK_NANOS));
            }
        }
    }

    /** Lets another thread have the core or the carrier. Only speed depends on whether it does. */
    @SuppressWarnings("ThreadPriorityCheck")
    public static void giveWay() {
        Thread.yield();
    }

    /** Returns whether the lock came within the limit. An interrupt ends the wait, and stays set. */
    public static boolean tryLock(Lock lock, Duration limit) {
        try {
            return lock.tryLock() || lock.tryLock(nanos(limit), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    /** Converts without overflow: anything past 292 years is 292 years. */
    public static long nanos(Duration duration) {
        if (duration.isNegative()) {
            throw new IllegalArgumentException("a time limit cannot be negative, but is " + duration);
        }
        return duration.toSeconds() < Long.MAX_VALUE / 1_000_000_000 ? duration.toNanos() : Long.MAX_VALUE;
    }

    public static String describe(Duration duration) {
        return BigDecimal.valueOf(nanos(duration), 9).stripTrailingZeros().toPlainString() + " s";
    }
}
