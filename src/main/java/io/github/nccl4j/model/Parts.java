package io.github.nccl4j.model;

import java.util.Arrays;

/**
 * Where each rank's part lies in a buffer, in elements. Immutable. It is checked when an operation that has it is run.
 */
public final class Parts {
    private final long[] counts;
    private final long[] displacements;

    private Parts(long[] counts, long[] displacements) {
        this.counts = counts;
        this.displacements = displacements;
    }

    /** Returns parts of these sizes, one for each rank, that follow each other from the buffer's start. */
    public static Parts of(long... counts) {
        long[] own = counts.clone();
        long[] displacements = new long[own.length];
        for (int rank = 1; rank < own.length; rank++) {
            displacements[rank] = displacements[rank - 1] + own[rank - 1];
        }
        return new Parts(own, displacements);
    }

    /** Returns parts of the same sizes that start at these elements, in any order. What lies between is left alone. */
    public Parts at(long... displacements) {
        return new Parts(counts, displacements.clone());
    }

    /** Returns a copy of the sizes, by rank. */
    public long[] counts() {
        return counts.clone();
    }

    /** Returns a copy of the starts, by rank. */
    public long[] displacements() {
        return displacements.clone();
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Parts parts
                && Arrays.equals(counts, parts.counts)
                && Arrays.equals(displacements, parts.displacements);
    }

    @Override
    public int hashCode() {
        return 31 * Arrays.hashCode(counts) + Arrays.hashCode(displacements);
    }

    @Override
    public String toString() {
        return Arrays.toString(counts) + " at " + Arrays.toString(displacements);
    }
}
