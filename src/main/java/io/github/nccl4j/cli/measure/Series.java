package io.github.nccl4j.cli.measure;

import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Tuner.Collective;

/** What stays the same over a range of sizes, with nccl-tests' definitions of size, count and bus bandwidth. */
public record Series(Collective collective, DataType type, ReduceOp op, int ranks) {
    private static final int PART_ALIGNMENT_BYTES = 16;

    public static boolean reduces(Collective collective) {
        return collective != Collective.ALL_GATHER && collective != Collective.BROADCAST;
    }

    /** Returns whether the larger buffer has a part for each rank. */
    public static boolean isInParts(Collective collective) {
        return collective == Collective.REDUCE_SCATTER || collective == Collective.ALL_GATHER;
    }

    /** Returns the count that NCCL's call takes, the smaller buffer's, when the larger has at most this size. */
    public long count(long bytes) {
        return (isInParts(collective) ? (bytes / ranks) & -PART_ALIGNMENT_BYTES : bytes) / type.bytes();
    }

    /** Returns the count of the larger buffer. */
    public long wholeCount(long count) {
        return isInParts(collective) ? count * ranks : count;
    }

    /** Returns busbw / algbw: how much of the larger buffer each rank has to send. */
    public double busFactor() {
        return switch (collective) {
            case ALL_REDUCE -> 2.0 * (ranks - 1) / ranks;
            case REDUCE_SCATTER, ALL_GATHER -> (ranks - 1.0) / ranks;
            case BROADCAST, REDUCE -> 1;
        };
    }
}
