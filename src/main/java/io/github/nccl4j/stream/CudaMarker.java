package io.github.nccl4j.stream;

import io.github.nccl4j.sync.Shared;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A point in a CUDA stream. One that is never closed gives its event back when it is collected. */
final class CudaMarker extends Marker {
    private static final Cleaner CLEANER = Cleaner.create();

    /** Keeps a close on one thread from destroying the event under a call on another. */
    private static final class SharedEvent extends Shared {
        final CudaEvent event;

        SharedEvent(CudaEvent event) {
            this.event = event;
        }

        @Override
        protected void dispose() {
            event.destroy();
        }

        @Override
        public String toString() {
            return "the event";
        }
    }

    /** The capture that this point lies in, if any. Such a point is an edge of the graph, and never happens. */
    final @Nullable Capture capture;

    private final SharedEvent held;
    private final Cleaner.Cleanable cleanable;

    CudaMarker(CudaQueue queue, CudaEvent event, @Nullable Capture capture) {
        super(queue);
        this.capture = capture;
        this.held = new SharedEvent(event);
        this.cleanable = CLEANER.register(this, held::release);
    }

    void holdBack(CudaQueue waiter) {
        with(event -> {
            event.holdBack(waiter.context(), waiter.handle());
            return event;
        });
    }

    private <T> T with(Function<CudaEvent, T> use) {
        held.retain();
        try {
            return use.apply(held.event);
        } finally {
            held.release();
            Reference.reachabilityFence(this);
        }
    }

    @Override
    boolean isPassed() {
        if (capture != null) {
            throw new IllegalStateException("this event was recorded during a capture, so it can only order the streams"
                    + " of that capture; record one after launching the graph instead");
        }
        return with(CudaEvent::isPassed);
    }

    @Override
    Duration between(Marker start) {
        if (!(start instanceof CudaMarker earlier)
                || !earlier.held.event.context().equals(held.event.context())) {
            throw new IllegalArgumentException(
                    "an event from " + queue + " cannot be timed against one from " + start.queue);
        }
        return earlier.with(
                from -> with(to -> Duration.ofNanos(to.nanosSince(from).orElseThrow())));
    }

    @Override
    public void close() {
        cleanable.clean();
    }
}
