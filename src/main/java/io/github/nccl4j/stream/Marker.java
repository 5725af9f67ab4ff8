package io.github.nccl4j.stream;

import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Waits;
import java.time.Duration;
import java.util.List;

/** A point in a queue, which is passed when all work before it has ended. Any thread may use it. */
public abstract sealed class Marker permits CudaMarker, HostMarker {
    final WorkQueue queue;

    /** The communicators that had work before this point. */
    final List<CallOrder> callOrders;

    Marker(WorkQueue queue) {
        this.queue = queue;
        this.callOrders = queue.watched();
    }

    abstract boolean isPassed();

    /** Returns the time between two timed markers that have both been passed. */
    abstract Duration between(Marker start);

    public abstract void close();

    public final boolean isDone() {
        boolean passed = isPassed();
        if (passed) {
            queue.afterWait();
        }
        return queue.settled(callOrders, passed);
    }

    public final void await(Duration limit) {
        Waits.until(this::isDone, this, limit, backoff());
    }

    /** Returns how a wait for this marker should pass its time. */
    public final Backoff backoff() {
        return queue.backoff();
    }

    public final Duration since(Marker start) {
        if (!start.isDone() || !isDone()) {
            throw new IllegalStateException("both events must be done before they are timed; synchronize them first");
        }
        return between(start);
    }

    @Override
    public final String toString() {
        return "work on " + queue;
    }
}
