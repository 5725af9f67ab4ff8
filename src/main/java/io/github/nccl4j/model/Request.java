package io.github.nccl4j.model;

import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.WaitException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** An operation that has been started. It needs no closing. Any thread may call. Only nccl4j implements this. */
public interface Request {
    /**
     * Returns whether the data is there.
     *
     * @throws CommunicationException if the communicator has failed
     */
    boolean test();

    /**
     * Waits until the data is there.
     *
     * @throws CommunicationException if the communicator has failed or its timeout passes
     * @throws WaitException on an interrupt; the operation goes on
     */
    void await();

    /** Like {@link #await()}, but throws {@link WaitException} at the limit, and the operation goes on. */
    void await(Duration limit);

    /** Returns a future that ends as {@link #await()} would. Cancelling it does not stop the operation. */
    CompletableFuture<Void> future();
}
