package io.github.nccl4j.model;

/** Where a buffer's bytes are. A communicator works on {@link #DEVICE} memory, or on both kinds of host memory. */
public enum MemoryKind {
    DEVICE,
    /** Host memory that a GPU can copy from and to in stream order. */
    PINNED_HOST,
    HOST
}
