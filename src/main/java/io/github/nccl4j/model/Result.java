package io.github.nccl4j.model;

import io.github.nccl4j.error.CommunicationException;

/** How an attempted operation ended. */
public sealed interface Result {
    /** The data is there. */
    record Success() implements Result {}

    /** The communicator has failed. */
    record Failure(CommunicationException error) implements Result {}

    default boolean isSuccess() {
        return this instanceof Success;
    }
}
