package io.github.nccl4j.stream;

import org.jspecify.annotations.Nullable;

/**
 * Tells how long a lane's work has been stuck, for an engine whose kernels have no deadline of their own. It notes what
 * is enqueued, and times how long that takes to end, so enqueueing pays nothing. For one thread at a time; never blocks.
 */
public final class Progress {
    private final Lane lane;
    private @Nullable WorkQueue queue;
    private long ticket;
    private long since;

    public Progress(Lane lane) {
        this.lane = lane;
    }

    /** Returns for how long the noted work has not ended. */
    public long stuckNanos(long now) {
        if (queue != null && !queue.hasEnded(ticket)) {
            return now - since;
        }
        queue = lane.last;
        if (queue != null) {
            ticket = Math.min(lane.lastTicket.getAcquire(), queue.enqueued);
            since = now;
        }
        return 0;
    }
}
