package io.github.nccl4j.resource;

/** Which ranks GPU-initiated networking connects: an {@code ncclGinConnectionType_t}. */
public enum GinConnection {
    NONE,
    FULL,
    /** The ranks of each rail. */
    RAIL,
    /** Ranks that are {@link DeviceRequirements.Builder#ginStride} apart. */
    CUSTOM_STRIDE,
    /** One that libnccl reported and that is newer than nccl4j. It cannot be asked for. */
    UNKNOWN
}
