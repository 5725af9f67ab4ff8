package io.github.nccl4j.model;

/** What carries out a communicator's operations. */
public enum Engine {
    /** nccl4j's own Ring+Simple engine. On a GPU it needs only the driver, and on host memory nothing. */
    RING,
    /** NVIDIA's libnccl, 2.18 or newer, on device memory. */
    NCCL
}
