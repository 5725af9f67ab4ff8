package io.github.nccl4j.sync;

import java.util.concurrent.locks.Condition;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** A lock under which threads change some state, and wait for others to change it. */
public class StateLock {
    /** A condition may also depend on state outside the lock, such as a job's failure. */
    private static final long RECHECK_NANOS = 50_000_000;

    private final Mutex lock = new Mutex();
    private final Condition changed = lock.newCondition();

    public final void run(Runnable change) {
        get(() -> {
            change.run();
            return true;
        });
    }

    public final <T> T get(Supplier<T> change) {
        lock.lock();
        try {
            return change.get();
        } finally {
            changed.signalAll();
            lock.unlock();
        }
    }

    /**
     * Returns whether the condition, which is tested under the lock, came true in time. Until it has, the latch's failure
     * is thrown. An interrupt ends the wait, and stays set. The lock is free meanwhile, even if the caller holds it.
     */
    public final boolean await(BooleanSupplier done, Deadline deadline, FailureLatch latch) {
        try (var _ = lock.hold()) {
            while (!done.getAsBoolean()) {
                latch.checkLatch();
                if (deadline.hasPassed() || Thread.currentThread().isInterrupted()) {
                    return false;
                }
                try {
                    changed.awaitNanos(Math.min(deadline.remainingNanos(), RECHECK_NANOS));
                } catch (InterruptedException e) {
                    Thread.currentThread().interrupt();
                }
            }
            return true;
        }
    }

    /** For a wait that depends on no communicator, or that must outlast its failure. */
    public final boolean await(BooleanSupplier done, Deadline deadline) {
        return await(done, deadline, FailureLatch.NONE);
    }
}
