package io.github.nccl4j.sync;

/** Holds the first failure of whatever a wait depends on. */
public interface FailureLatch {
    /** For a wait that depends on no communicator, or that must outlast its failure. */
    FailureLatch NONE = () -> {};

    /** Throws the failure, if there is one. Never waits. */
    void checkLatch();
}
