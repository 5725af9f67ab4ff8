package io.github.nccl4j.benchmarks.measure;

import io.github.nccl4j.cli.bench.Workspace;

/** A subject's ranks, ready for calls. */
@FunctionalInterface
public interface Team extends AutoCloseable {
    /** Returns a loop that waits for each call, or for each replay of a graph of the call. */
    Loop prepare(int rank, Workspace.Call call, boolean graph);

    /** Returns what the subject says about its set-up, if anything. */
    default String description() {
        return "";
    }

    @Override
    default void close() {}
}
