package io.github.nccl4j.stream;

import java.time.Duration;

/** A point in a host queue, whose thread stamps it in passing. */
final class HostMarker extends Marker {
    private long nanos;
    private volatile boolean closed;

    /** Queues that wait on this marker read it, since the marker may be closed meanwhile. */
    volatile boolean passed;

    HostMarker(HostQueue queue) {
        super(queue);
    }

    void pass() {
        nanos = System.nanoTime();
        passed = true;
    }

    void requireOpen() {
        if (closed) {
            throw new IllegalStateException("the event is closed; record a new one");
        }
    }

    @Override
    boolean isPassed() {
        requireOpen();
        return passed;
    }

    @Override
    Duration between(Marker start) {
        if (start instanceof HostMarker earlier) {
            return Duration.ofNanos(nanos - earlier.nanos);
        }
        throw new IllegalArgumentException("a host event cannot be timed against one from " + start.queue);
    }

    @Override
    public void close() {
        closed = true;
    }
}
