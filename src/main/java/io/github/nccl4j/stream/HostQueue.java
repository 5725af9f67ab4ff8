package io.github.nccl4j.stream;

import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.sync.Backoff;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A stream for host memory: a daemon thread that runs tasks in order, and exists only while there are any. */
public final class HostQueue extends WorkQueue {
    private static final long LINGER_SECONDS = 1;
    private static final long FOLLOW_PARK_NANOS = 50_000;

    private final Queue<Runnable> tasks = new ArrayDeque<>();
    private final Condition changed = lock.newCondition();
    private boolean running;
    private volatile long ended;

    /** Stays, as a fault on a device does: later work may have read what the failed task did not write. */
    private volatile @Nullable RuntimeException failure;

    /** Queues a task, which must end in bounded time. */
    public void submit(Runnable task) {
        submit(task, List.of());
    }

    long submit(Runnable task, List<CallOrder> dependsOn) {
        lock.lock();
        try {
            requireOpen();
            if (!running) {
                Thread.ofPlatform().daemon().name("nccl4j-host-stream").start(this::runTasks);
                running = true;
            }
            dependsOn.forEach(this::watch);
            tasks.add(task);
            changed.signal();
            return advance();
        } finally {
            lock.unlock();
        }
    }

    private void runTasks() {
        long ticket = ended;
        for (Runnable task = next(); task != null; task = next()) {
            try {
                task.run();
            } catch (RuntimeException e) {
                failure = e;
            }
            ended = ++ticket;
        }
    }

    private @Nullable Runnable next() {
        // Waking a parked thread takes longer than a small collective, and the next one often follows at once.
        long start = System.nanoTime();
        while (enqueued == ended && !closed && System.nanoTime() - start < Backoff.HOST.yieldNanos()) {
            Backoff.HOST.idle(0);
        }
        lock.lock();
        try {
            long left = TimeUnit.SECONDS.toNanos(LINGER_SECONDS);
            while (tasks.isEmpty() && !closed && left > 0) {
                try {
                    left = changed.awaitNanos(left);
                } catch (InterruptedException e) {
                    left = 0;
                }
            }
            running = !tasks.isEmpty();
            return tasks.poll();
        } finally {
            lock.unlock();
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
        submit(() -> pauseUntil(point::wasPassed), marker.callOrders);
    }

    @Override
    void follow(WorkQueue earlier) {
        long ticket = earlier.enqueued;
        if (!earlier.hasEnded(ticket)) {
            submit(() -> pauseUntil(() -> earlier.hasEnded(ticket)));
        }
    }

    /** Needs no deadline: it waits only for tasks that were queued earlier, and each of those has one. */
    private static void pauseUntil(BooleanSupplier condition) {
        while (!condition.getAsBoolean()) {
            LockSupport.parkNanos(FOLLOW_PARK_NANOS);
        }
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
        RuntimeException cause = failure;
        if (cause != null) {
            throw new Nccl4jException("work on a host stream failed: " + cause + "; make a new stream", cause);
        }
    }

    @Override
    public void close() {
        lock.lock();
        try {
            closed = true;
            changed.signal();
        } finally {
            lock.unlock();
        }
    }

    @Override
    public String toString() {
        return "a host stream";
    }
}
