package io.github.nccl4j.driver;

import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.sync.Mutex;
import io.github.nccl4j.sync.Waits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Runs clean-up at a moment when none of our streams on one device has work.
 *
 * <p>That serves two ends. Nothing is freed under work that uses it, with no bookkeeping per call. And {@code cuMemFree},
 * which waits for all running kernels, never waits for one that is itself waiting for the freeing thread's next launch.
 *
 * <p>It has no thread: callers that close, allocate or finish a wait do the work.
 */
public final class Reclaimer {
    /** A stream, as far as this class cares. */
    public interface Activity {
        /** If there is no work, keeps new work out until {@link #resume}, and returns true. Never blocks. */
        boolean holdIfIdle();

        void resume();
    }

    private record Conditional(BooleanSupplier condition, Runnable task) {}

    private final Mutex lock = new Mutex();
    private final List<Activity> activities = new ArrayList<>();
    private final Queue<Activity> gone = new ConcurrentLinkedQueue<>();
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final Queue<Conditional> conditionals = new ConcurrentLinkedQueue<>();

    /** Whether tasks are being run. */
    private volatile boolean idle;

    Reclaimer() {}

    /** Waits for the end of an idle moment, which new work must not disturb. */
    public void add(Activity activity) {
        try (var _ = lock.hold("the clean-up of closed buffers", Waits.DEFAULT_LIMIT, FailureLatch.NONE)) {
            forgetGone();
            activities.add(activity);
        }
    }

    public void remove(Activity activity) {
        gone.add(activity);
    }

    /** Runs the task now if the device is idle, and otherwise in a later {@link #reclaim}. */
    public void whenIdle(Runnable task) {
        tasks.add(task);
        reclaim();
    }

    /**
     * Waits for an idle moment and returns what the task gives in it, on whichever thread finds that moment.
     *
     * @throws WaitException if none comes within the limit, or on an interrupt; the task then never runs
     */
    public <T> T callWhenIdle(Supplier<T> task, String waitingFor, Duration limit) {
        AtomicBoolean taken = new AtomicBoolean();
        CompletableFuture<T> result = new CompletableFuture<>();
        whenIdle(() -> {
            if (taken.compareAndSet(false, true)) {
                try {
                    result.complete(task.get());
                } catch (RuntimeException | Error e) {
                    result.completeExceptionally(e);
                }
            }
        });
        BooleanSupplier begun = () -> {
            reclaim();
            return taken.get();
        };
        try {
            // The limit is on the device's work. Tasks ahead of this one, such as a compilation, may take seconds more.
            while (!taken.get()) {
                Waits.until(() -> begun.getAsBoolean() || idle, waitingFor, limit, Backoff.HOST);
                Waits.until(() -> taken.get() || !idle, waitingFor, Waits.DEFAULT_LIMIT, Backoff.PARK);
            }
        } catch (WaitException e) {
            if (taken.compareAndSet(false, true)) {
                throw e;
            }
        }
        // A task that has begun cannot be stopped, and what it makes would be lost.
        try {
            return result.join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof Error error) {
                throw error;
            }
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    /** Runs the task in the first {@link #reclaim} that finds the condition true. */
    public void when(BooleanSupplier condition, Runnable task) {
        conditionals.add(new Conditional(condition, task));
    }

    /** Runs what can be run, and returns whether no task is left waiting for an idle moment. */
    public boolean reclaim() {
        if (tasks.isEmpty() && conditionals.isEmpty()) {
            return true;
        }
        if (lock.isHeldByCurrentThread() || !lock.tryLock()) {
            return false;
        }
        try {
            for (Iterator<Conditional> all = conditionals.iterator(); all.hasNext(); ) {
                Conditional conditional = all.next();
                if (conditional.condition().getAsBoolean()) {
                    all.remove();
                    conditional.task().run();
                }
            }
            forgetGone();
            return tasks.isEmpty() || runIfIdle();
        } finally {
            lock.unlock();
        }
    }

    private boolean runIfIdle() {
        int held = 0;
        try {
            for (Activity activity : activities) {
                if (!activity.holdIfIdle()) {
                    return false;
                }
                held++;
            }
            idle = true;
            for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
                task.run();
            }
            return true;
        } finally {
            idle = false;
            activities.subList(0, held).forEach(Activity::resume);
        }
    }

    private void forgetGone() {
        for (Activity activity = gone.poll(); activity != null; activity = gone.poll()) {
            activities.remove(activity);
        }
    }
}
