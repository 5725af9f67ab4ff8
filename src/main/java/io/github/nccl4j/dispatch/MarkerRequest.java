package io.github.nccl4j.dispatch;

import io.github.nccl4j.model.Request;
import io.github.nccl4j.stream.Marker;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Threads;
import io.github.nccl4j.sync.Waits;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A request that is done when the markers behind its operations are. Once it has succeeded, a later failure leaves it so. */
final class MarkerRequest implements Request {
    private final List<Marker> markers;
    private final Duration defaultLimit;
    private volatile boolean succeeded;

    MarkerRequest(List<Marker> markers, Duration defaultLimit) {
        this.markers = markers;
        this.defaultLimit = defaultLimit;
    }

    @Override
    public synchronized boolean test() {
        if (!succeeded && markers.stream().allMatch(Marker::isDone)) {
            succeeded = true;
            markers.forEach(Marker::close);
        }
        return succeeded;
    }

    @Override
    public void await() {
        await(defaultLimit);
    }

    @Override
    public void await(Duration limit) {
        Waits.until(this::test, "the request", limit, markers.getFirst().backoff());
    }

    /** Each future has a virtual thread that polls, without spinning, since the caller has better things to do. */
    @Override
    public CompletableFuture<Void> future() {
        return Threads.async(() -> Waits.until(this::test, "the request", defaultLimit, Backoff.PARK));
    }
}
