package io.github.nccl4j.libnccl.resource;

import io.github.nccl4j.libnccl.ResourceLifetime;
import io.github.nccl4j.resource.CommResource;

/** The user's end of a resource. */
interface ResourceHandle extends CommResource {
    ResourceLifetime owned();

    @Override
    default boolean isOpen() {
        return owned().isOpen();
    }

    @Override
    default void close() {
        owned().close();
    }
}
