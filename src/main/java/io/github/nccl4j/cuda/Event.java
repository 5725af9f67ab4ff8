package io.github.nccl4j.cuda;

import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.stream.Marker;
import io.github.nccl4j.sync.Waits;
import java.time.Duration;

/**
 * One point in a stream, from {@link Stream#recordEvent}. Like the stream, it reports the failure of a communicator that
 * had work before it. Any thread may call.
 */
public final class Event implements AutoCloseable {
    final Marker marker;

    Event(Marker marker) {
        this.marker = marker;
    }

    public boolean isDone() {
        return marker.isDone();
    }

    /** Waits until the event is done, for at most 30 minutes. */
    public void synchronize() {
        marker.await(Waits.DEFAULT_LIMIT);
    }

    /**
     * Waits until the event is done.
     *
     * @throws WaitException at the limit or on an interrupt; the work goes on
     */
    public void synchronize(Duration limit) {
        marker.await(limit);
    }

    /** Returns the time from {@code start} to this event. Both must be done, and from the same device or the host. */
    public Duration elapsedSince(Event start) {
        return marker.since(start.marker);
    }

    /** Streams that already wait for the event are not affected. */
    @Override
    public void close() {
        marker.close();
    }
}
