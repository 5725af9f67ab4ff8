package io.github.nccl4j;

import io.github.nccl4j.model.Request;
import io.github.nccl4j.stream.Marker;
import io.github.nccl4j.sync.Waits;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** A request that is done when a marker behind its operation is. Once it has succeeded, a later failure leaves it so. */
final class MarkedRequest implements Request {
    private final Marker marker;
    private final Duration defaultLimit;
    private volatile boolean succeeded;

    MarkedRequest(Marker marker, Duration defaultLimit) {
        this.marker = marker;
        this.defaultLimit = defaultLimit;
    }

    @Override
    public synchronized boolean test() {
        if (!succeeded && marker.isDone()) {
            succeeded = true;
            marker.close();
        }
        return succeeded;
    }

    @Override
    public void await() {
        await(defaultLimit);
    }

    @Override
    public void await(Duration limit) {
        Waits.until(this::test, "the request", limit, marker.spinNanos());
    }

    /** Each future has a virtual thread that polls, without spinning, since the caller has better things to do. */
    @Override
    public CompletableFuture<Void> future() {
        return CompletableFuture.runAsync(
                () -> Waits.until(this::test, "the request", defaultLimit, 0), Thread::startVirtualThread);
    }
}
