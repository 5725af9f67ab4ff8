package io.github.nccl4j.model;

/** What {@link Capabilities} can be asked about: each {@link Operation}, and two things of MPI's that nccl4j lacks. */
public enum Feature {
    ALL_REDUCE,
    REDUCE_SCATTER,
    ALL_GATHER,
    BROADCAST,
    REDUCE,
    ALL_TO_ALL,
    GATHER,
    SCATTER,
    BARRIER,
    SEND,
    RECV,
    GATHER_V,
    SCATTER_V,
    ALL_GATHER_V,
    ALL_TO_ALL_V,
    SCAN,
    EXCLUSIVE_SCAN,
    PUT_SIGNAL,
    SIGNAL,
    WAIT_SIGNAL,
    /** A collective with a {@link CallConfig}. */
    CONFIGURED,
    /** Matching messages by a tag. */
    TAGS,
    /** Asking about a message before receiving it. */
    PROBE
}
