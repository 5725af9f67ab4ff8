package io.github.nccl4j.stream;

import org.jspecify.annotations.Nullable;

/**
 * Tells how long a call order's work has been stuck, for an engine whose kernels have no deadline of their own. It notes what
 * is enqueued, and times how long that takes to end, so enqueueing pays nothing. For one thread at a time; never blocks.
 */
public final class StallTimer {
    private final CallOrder callOrder;
    private @Nullable WorkQueue queue;
    private long ticket;
    private long since;

    public StallTimer(CallOrder callOrder) {
        this.callOrder = callOrder;
    }

    /** Returns for how long the noted work has not ended. */
    public long stuckNanos(long now) {
        if (queue != null && !queue.hasEnded(ticket)) {
            return now - since;
        }
        queue = callOrder.last;
        if (queue != null) {
            ticket = Math.min(callOrder.lastTicket.getAcquire(), queue.enqueued);
            since = now;
        }
        return 0;
    }
}
