package io.github.nccl4j.stream;

import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.MemoryFaults;
import io.github.nccl4j.sync.Threads;
import io.github.nccl4j.sync.Waits;
import java.time.temporal.ChronoUnit;
import java.util.LinkedList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A stream for host memory: a daemon thread that runs tasks in order, and exists only while there are any. */
public final class HostQueue extends WorkQueue {
    private static final long LINGER_NANOS = 1_000_000_000;

    /** Waking a parked thread takes longer than a small collective, and the next one often follows at once. */
    private static final Backoff IDLE = new Backoff(0, Backoff.HOST.yieldNanos(), LINGER_NANOS);

    /** Linked, since an array that fails to grow on a full heap loses what it holds. */
    @SuppressWarnings("JdkObsolete")
    private final Queue<Runnable> tasks = new LinkedList<>();

    private @Nullable Thread thread;
    private volatile long ended;

    /** Stays, as a fault on a device does: later work may have read what the failed task did not write. */
    private volatile @Nullable Throwable failure;

    /** Queues a task, which must end in bounded time. */
    public void submit(Runnable task) {
        submit(task, List.of());
    }

    void submit(Runnable task, List<CallOrder> dependsOn) {
        try (var _ = lock.hold()) {
            requireOpen();
            if (thread == null) {
                thread = Threads.start("host-stream", this::runTasks);
            }
            dependsOn.forEach(this::watch);
            tasks.add(task);
            advance();
            LockSupport.unpark(thread);
        }
    }

    /** Allocates nothing between tasks, so only a task can fail on a full heap. */
    private void runTasks() {
        long ticket = ended;
        for (Runnable task = next(); task != null; task = next()) {
            try {
                task.run();
                MemoryFaults.throwPending();
            } catch (RuntimeException | Error e) {
                failure = e;
            }
            ended = ++ticket;
        }
    }

    private @Nullable Runnable next() {
        long start = System.nanoTime();
        for (long waited = 0;
                enqueued == ended && !closed && waited < LINGER_NANOS && !Thread.interrupted();
                waited = System.nanoTime() - start) {
            IDLE.idle(waited);
        }
        try (var _ = lock.hold()) {
            if (tasks.isEmpty()) {
                thread = null;
            }
            return tasks.poll();
        }
    }

    @Override
    public Marker mark(boolean timed) {
        HostMarker marker = new HostMarker(this);
        submit(marker::pass);
        return marker;
    }

    @Override
    public void waitFor(Marker marker) {
        if (!(marker instanceof HostMarker point)) {
            throw new IllegalArgumentException(
                    "a host stream cannot wait for an event from " + marker.queue + "; synchronize the event instead");
        }
        point.requireOpen();
        submit(() -> pauseUntil(() -> point.passed), marker.callOrders);
    }

    @Override
    void follow(WorkQueue earlier) {
        long ticket = earlier.enqueued;
        if (!earlier.hasEnded(ticket)) {
            submit(() -> pauseUntil(() -> earlier.hasEnded(ticket)));
        }
    }

    /** Needs no deadline of its own: it waits only for tasks that were queued earlier, and each of those has one. */
    private static void pauseUntil(BooleanSupplier condition) {
        Waits.until(condition, "an earlier stream", ChronoUnit.FOREVER.getDuration(), Backoff.HOST);
    }

    @Override
    long ticketForAll() {
        requireOpen();
        return enqueued;
    }

    @Override
    boolean hasEnded(long ticket) {
        return ended >= ticket;
    }

    @Override
    Backoff backoff() {
        return Backoff.HOST;
    }

    @Override
    void afterWait() {
        Throwable cause = failure;
        if (cause != null) {
            throw new Nccl4jException("work on a host stream failed: " + cause + "; make a new stream", cause);
        }
    }

    @Override
    public void close() {
        try (var _ = lock.hold()) {
            closed = true;
            LockSupport.unpark(thread);
        }
    }

    @Override
    public String toString() {
        return "a host stream";
    }
}
