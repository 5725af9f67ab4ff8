package io.github.nccl4j.sync;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** A lock for {@code try (var _ = lock.hold())}. Unlike a monitor, it does not pin a virtual thread to its carrier. */
public final class Mutex extends ReentrantLock implements AutoCloseable {
    private static final long serialVersionUID = 1L;

    /** How often a wait for the lock looks at the latch. */
    private static final Duration LATCH_PERIOD = Duration.ofMillis(20);

    /** Takes a lock that nobody holds for long. */
    public Mutex hold() {
        lock();
        return this;
    }

    /** Takes a lock whose holder may be waiting itself, or throws as {@link Waits#until} does. */
    public Mutex hold(Object what, Duration limit, FailureLatch latch) {
        if (!tryLock()) {
            // An interrupt from earlier should not fail a call that only meets another for a moment.
            boolean interrupted = Thread.interrupted();
            boolean held = tryHold(LATCH_PERIOD);
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
            Waits.until(() -> held || tryHold(LATCH_PERIOD), what, limit, Backoff.NONE, latch);
        }
        return this;
    }

    /** Returns whether the lock came within the limit. An interrupt ends the wait, and stays set. */
    public boolean tryHold(Duration limit) {
        try {
            return tryLock() || tryLock(Waits.nanos(limit), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    @Override
    public void close() {
        unlock();
    }
}
