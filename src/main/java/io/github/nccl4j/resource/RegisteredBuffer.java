package io.github.nccl4j.resource;

import io.github.nccl4j.model.Buffer;

/** A buffer that libnccl may send from and receive into without a copy. Its memory lasts as long as this does. */
public interface RegisteredBuffer extends CommResource {
    Buffer buffer();

    /** Returns libnccl's handle. It is 0 where libnccl skips registration, as under {@code NCCL_LOCAL_REGISTER=0}. */
    long handle();
}
