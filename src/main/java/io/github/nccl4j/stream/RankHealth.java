package io.github.nccl4j.stream;

import io.github.nccl4j.sync.FailureLatch;

/** What streams need to know of a communicator's state. Any thread may call. */
public interface RankHealth extends FailureLatch {
    /** Throws the communicator's failure, if it has one. */
    void check();

    /** Returns whether the communicator has been in the failed state for longer than this. */
    boolean failedLongerThan(long nanos);

    /** Notes that a graph replay has enqueued this many of the communicator's operations again. */
    void replayed(int operations);
}
