package io.github.nccl4j.model;

/** Which operations a communicator offers. Fixed when it is made. Give every rank the same. */
public enum Mode {
    /** Only what the engine does itself. */
    NATIVE,
    /** Also operations that are composed from the engine's own. The data stays in the communicator's kind of memory. */
    HYBRID
}
