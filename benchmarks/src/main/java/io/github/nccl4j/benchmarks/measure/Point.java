package io.github.nccl4j.benchmarks.measure;

import io.github.nccl4j.model.DataType;

/** A collective at one size, which is the larger buffer's. */
public record Point(CollectiveKind kind, DataType type, long bytes) {}
