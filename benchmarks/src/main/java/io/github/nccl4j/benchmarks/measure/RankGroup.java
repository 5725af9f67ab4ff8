package io.github.nccl4j.benchmarks.measure;

import java.util.List;
import java.util.function.IntConsumer;

/** The ranks that this process runs, and how they meet the others. */
public interface RankGroup {
    int size();

    List<Integer> localRanks();

    /** Runs the body for each local rank at once. */
    void run(IntConsumer body);

    /** Returns the largest of all ranks' values, none negative, when all have called. */
    long max(long mine);

    default void barrier() {
        max(0);
    }
}
