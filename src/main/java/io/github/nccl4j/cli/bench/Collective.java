package io.github.nccl4j.cli.bench;

import io.github.nccl4j.model.DataType;

/** The collectives, with nccl-tests' definitions of their size, count and bus bandwidth. */
enum Collective {
    ALL_REDUCE,
    REDUCE_SCATTER,
    ALL_GATHER;

    private static final int PART_ALIGNMENT_BYTES = 16;

    boolean reduces() {
        return this != ALL_GATHER;
    }

    /** Returns the count that NCCL's call takes, the smaller buffer's, when the larger has at most this size. */
    long count(long bytes, DataType type, int ranks) {
        return (this == ALL_REDUCE ? bytes : (bytes / ranks) & -PART_ALIGNMENT_BYTES) / type.bytes();
    }

    /** Returns the count of the larger buffer. */
    long wholeCount(long count, int ranks) {
        return this == ALL_REDUCE ? count : count * ranks;
    }

    /** Returns busbw / algbw: how much of the larger buffer each rank has to send. */
    double busFactor(int ranks) {
        return (this == ALL_REDUCE ? 2.0 : 1.0) * (ranks - 1) / ranks;
    }
}
