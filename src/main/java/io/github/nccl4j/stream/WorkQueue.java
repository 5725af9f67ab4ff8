package io.github.nccl4j.stream;

import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.sync.Mutex;
import io.github.nccl4j.sync.Waits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;

/** Work that runs in order. Each piece has a ticket: the count of pieces enqueued up to and including it. */
public abstract sealed class WorkQueue permits CudaQueue, HostQueue {
    /** A communicator whose failure waits on this queue must report, and the ticket of its last work here. */
    private static final class Watch {
        final CallOrder callOrder;
        long ticket;

        /** Whether this stream's user has been told that the communicator has failed. */
        boolean failureThrown;

        Watch(CallOrder callOrder) {
            this.callOrder = callOrder;
        }
    }

    /** How long a wait gives aborted work to stop, so that it seldom writes to a buffer after the exception. */
    private static final long STOP_NANOS = 2_000_000_000;

    private static final AtomicLongFieldUpdater<WorkQueue> ENQUEUED =
            AtomicLongFieldUpdater.newUpdater(WorkQueue.class, "enqueued");

    final Mutex lock = new Mutex();
    volatile boolean closed;

    /** Written under the lock. */
    volatile long enqueued;

    private final List<Watch> watches = new ArrayList<>();

    /** Some wait has seen the work up to this ticket end, and has reported how. */
    private volatile long reported;

    /** Returns a marker behind all work enqueued so far. */
    public abstract Marker mark(boolean timed);

    /** Makes later work wait for the marker. */
    public abstract void waitFor(Marker marker);

    /** Lets enqueued work finish, and takes no more. */
    public abstract void close();

    /** Makes later work wait for all that {@code earlier}, a queue of the same kind and device, holds now. */
    abstract void follow(WorkQueue earlier);

    /** Returns a ticket that covers all work so far, also any that other code put on the stream. */
    abstract long ticketForAll();

    /** Returns whether the work up to the ticket has ended, well or not. */
    abstract boolean hasEnded(long ticket);

    /** Says that somebody is about to wait for the ticket. */
    void expect(long ticket) {}

    abstract Backoff backoff();

    /** Runs whenever work has been seen to end. */
    abstract void afterWait();

    public final boolean isClosed() {
        return closed;
    }

    /** Takes the lock, whose holder may be waiting for room. That wait sees a failure, and then lets go. */
    final Mutex hold() {
        return lock.hold(this, Waits.DEFAULT_LIMIT, FailureLatch.NONE);
    }

    final void requireOpen() {
        if (closed) {
            throw new IllegalStateException(this + " is closed; make a new one");
        }
    }

    public final boolean isDone() {
        return settled(ticketForAll(), watched());
    }

    public final void synchronize(Duration limit) {
        long ticket;
        try (var _ = lock.hold(this, limit, FailureLatch.NONE)) {
            ticket = ticketForAll();
        }
        await(ticket, limit);
    }

    /** Waits for the work up to the ticket, even if the queue has been closed since. */
    public final void await(long ticket, Duration limit) {
        List<CallOrder> callOrders = watched();
        expect(ticket);
        Waits.until(() -> settled(ticket, callOrders), this, limit, backoff());
    }

    private boolean settled(long ticket, List<CallOrder> callOrders) {
        boolean ended = hasEnded(ticket);
        if (ended) {
            reported = ticket;
            afterWait();
        }
        return settled(callOrders, ended);
    }

    /** Returns {@code ended}, or throws the first of the communicators' failures once there is no point in waiting on. */
    final boolean settled(List<CallOrder> callOrders, boolean ended) {
        for (int i = 0; i < callOrders.size(); i++) {
            RankHealth health = callOrders.get(i).health;
            if (ended || health.failedLongerThan(STOP_NANOS)) {
                try {
                    health.check();
                } catch (CommunicationException failure) {
                    if (ended) {
                        failureThrown(callOrders.get(i));
                    }
                    throw failure;
                }
            }
        }
        return ended;
    }

    /**
     * Notes that a call or a wait on this stream is throwing the communicator's failure, if it has one. Waits go on throwing
     * it only until the communicator is closed or the stream gets another's work.
     */
    public final void failureThrown(CallOrder callOrder) {
        try (var _ = lock.hold()) {
            for (Watch watch : watches) {
                watch.failureThrown |= watch.callOrder.equals(callOrder) && callOrder.health.failedLongerThan(-1);
            }
        }
    }

    /** Returns the ticket of the last work that nccl4j has enqueued. */
    public final long lastTicket() {
        return enqueued;
    }

    /** Counts one more piece of work and returns its ticket. Call with the lock held. */
    final long advance() {
        long ticket = enqueued + 1;
        ENQUEUED.lazySet(this, ticket); // partner: the reads without the lock
        return ticket;
    }

    /** Notes that the next piece of work depends on the call order. Call with the lock held. */
    final void watch(CallOrder callOrder) {
        Watch found = null;
        for (int i = watches.size() - 1; i >= 0; i--) {
            Watch watch = watches.get(i);
            if (watch.callOrder.equals(callOrder)) {
                found = watch;
            } else if (watch.failureThrown) {
                watches.remove(i);
            }
        }
        if (found == null) {
            found = new Watch(callOrder);
            watches.add(found);
        }
        found.ticket = enqueued + 1;
        found.failureThrown = false;
    }

    /** A closed communicator is forgotten once its outcome has been reported, so a stream outlives a failure. */
    final List<CallOrder> watched() {
        try (var _ = hold()) {
            watches.removeIf(watch -> watch.callOrder.isClosed() && (watch.failureThrown || watch.ticket <= reported));
            List<CallOrder> callOrders = new ArrayList<>(watches.size());
            for (Watch watch : watches) {
                callOrders.add(watch.callOrder);
            }
            return callOrders;
        }
    }
}
