package io.github.nccl4j.resource;

/** A back end of GPU-initiated networking: an {@code ncclGinType_t}. */
public enum GinType {
    /** As a property, there is no GIN. As a requirement, any back end will do. */
    NONE,
    PROXY,
    GDAKI,
    GPI,
    EFA_GDA,
    /** One that libnccl reported and that is newer than nccl4j. It cannot be asked for. */
    UNKNOWN
}
