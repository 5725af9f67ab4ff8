package io.github.nccl4j.benchmarks.measure;

/** One rank's prepared call. */
@FunctionalInterface
public interface CallLoop extends AutoCloseable {
    void repeat(int calls);

    @Override
    default void close() {}
}
