package io.github.nccl4j.benchmarks.measure;

/** A subject's ranks, ready for calls. */
@FunctionalInterface
public interface SubjectRanks extends AutoCloseable {
    /** Returns a loop that waits for each call, or for each replay of a graph of the call. */
    CallLoop prepare(int rank, RankBuffers.PreparedCall call, boolean graph);

    /** Returns what the subject says about its set-up, if anything. */
    default String description() {
        return "";
    }

    @Override
    default void close() {}
}
