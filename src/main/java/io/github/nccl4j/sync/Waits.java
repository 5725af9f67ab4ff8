package io.github.nccl4j.sync;

import io.github.nccl4j.error.WaitException;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/**
 * The one way to wait. Each wait has a deadline, sees a failure latch and answers an interrupt.
 *
 * <p>It polls. A native wait could not be interrupted, would miss a peer's failure, and would hold a virtual
 * thread's carrier, which the peer may need in order to make its call.
 */
public final class Waits {
    /** For waits given no limit. Longer than a communicator's default, whose timeout explains more. */
    public static final Duration DEFAULT_LIMIT = Duration.ofMinutes(30);

    private Waits() {}

    /**
     * Returns whether the condition came true within the limit.
     *
     * @param what names what is waited for, by its {@code toString}
     * @throws WaitException on an interrupt, which stays set
     */
    public static boolean within(
            BooleanSupplier done, Object what, Duration limit, Backoff backoff, FailureLatch latch) {
        long limitNanos = nanos(limit);
        long start = System.nanoTime();
        while (!done.getAsBoolean()) {
            latch.checkLatch();
            long waited = System.nanoTime() - start;
            if (Thread.currentThread().isInterrupted()) {
                throw new WaitException("interrupted while waiting for " + what);
            }
            if (waited >= limitNanos) {
                // This thread may have been stopped since it last looked.
                return done.getAsBoolean();
            }
            backoff.idle(waited);
        }
        return true;
    }

    /** Like {@link #within}, but throws a {@link WaitException} at the limit too. */
    public static void until(BooleanSupplier done, Object what, Duration limit, Backoff backoff, FailureLatch latch) {
        if (!within(done, what, limit, backoff, latch)) {
            throw new WaitException(
                    what + " did not finish within " + describe(limit) + "; wait again, or pass a longer limit");
        }
    }

    /** For a wait that depends on no communicator, or whose condition reports that one's failure itself. */
    public static void until(BooleanSupplier done, Object what, Duration limit, Backoff backoff) {
        until(done, what, limit, backoff, FailureLatch.NONE);
    }

    /** Converts without overflow: anything past 292 years is 292 years. */
    public static long nanos(Duration duration) {
        if (duration.isNegative()) {
            throw new IllegalArgumentException("a time limit cannot be negative, but is " + duration);
        }
        return duration.toSeconds() < Long.MAX_VALUE / 1_000_000_000 ? duration.toNanos() : Long.MAX_VALUE;
    }

    /** Returns at most 292 years, to which other limits can be added without overflow. */
    public static Duration capped(Duration limit) {
        return Duration.ofNanos(nanos(limit));
    }

    public static String describe(Duration duration) {
        return BigDecimal.valueOf(nanos(duration), 9).stripTrailingZeros().toPlainString() + " s";
    }
}
