package io.github.nccl4j.testing;

import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.Reduction;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * One operation as all of its ranks see it, without buffers. {@link Feature#SEND} stands for a whole message, from
 * {@code root} to {@code peer}.
 *
 * @param count the elements in one part, or the most where parts vary
 * @param seed chooses the sizes of parts that vary
 */
public record CallSpec(
        Feature feature, DataType type, Reduction op, int ranks, int root, int peer, int count, long seed) {
    /** All that every rank takes part in. */
    public static final List<Feature> COLLECTIVES = EnumSet.range(Feature.ALL_REDUCE, Feature.EXCLUSIVE_SCAN).stream()
            .filter(feature -> feature != Feature.SEND && feature != Feature.RECV)
            .toList();

    private static final Set<Feature> VARYING = EnumSet.range(Feature.GATHER_V, Feature.ALL_TO_ALL_V);
    private static final Set<Feature> SCANS = Set.of(Feature.SCAN, Feature.EXCLUSIVE_SCAN);
    private static final Set<Feature> TOTALS = Set.of(Feature.ALL_REDUCE, Feature.REDUCE_SCATTER, Feature.REDUCE);

    /** Returns a collective whose root, if it has one, is rank 0. */
    public static CallSpec of(Feature feature, DataType type, Reduction op, int ranks, int count) {
        return new CallSpec(feature, type, op, ranks, 0, 0, count, 0);
    }

    public static boolean reduces(Feature feature) {
        return TOTALS.contains(feature) || SCANS.contains(feature);
    }

    public boolean varies() {
        return VARYING.contains(feature);
    }

    /** Returns whether only the hybrid mode has it. */
    public boolean isComposed() {
        return varies() || SCANS.contains(feature) || (reduces(feature) && op instanceof BooleanOp);
    }

    /** Returns whether an input has a part for each rank. */
    public boolean scatters() {
        return switch (feature) {
            case REDUCE_SCATTER, SCATTER, SCATTER_V, ALL_TO_ALL, ALL_TO_ALL_V -> true;
            default -> false;
        };
    }

    /** Returns whether an output has a part from each rank. */
    public boolean gathers() {
        return switch (feature) {
            case ALL_GATHER, ALL_GATHER_V, GATHER, GATHER_V, ALL_TO_ALL, ALL_TO_ALL_V -> true;
            default -> false;
        };
    }

    public boolean hasInput(int rank) {
        return switch (feature) {
            case BARRIER -> false;
            case BROADCAST, SCATTER, SCATTER_V, SEND -> rank == root;
            default -> true;
        };
    }

    public boolean hasOutput(int rank) {
        return switch (feature) {
            case BARRIER -> false;
            case REDUCE, GATHER, GATHER_V -> rank == root;
            case SEND -> rank == peer;
            default -> true;
        };
    }

    /** Returns the elements that one rank has for another. A quarter of the sizes that vary are 0. */
    public int count(int from, int to) {
        long bits = Inputs.mix(seed * 1_000_003 + (gathers() ? from * 1009L : 0) + (scatters() ? to : 0)) >>> 1;
        return !varies() ? count : bits % 4 == 0 ? 0 : (int) ((bits >> 2) % (count + 1));
    }

    /** Returns the sizes of the parts of a rank's input. */
    public long[] inputCounts(int rank) {
        return counts(scatters(), to -> count(rank, to));
    }

    /** Returns the sizes of the parts of a rank's output. */
    public long[] outputCounts(int rank) {
        return counts(gathers(), from -> count(from, rank));
    }

    private long[] counts(boolean oneForEachRank, IntUnaryOperator size) {
        return IntStream.range(0, oneForEachRank ? ranks : 1)
                .map(size)
                .asLongStream()
                .toArray();
    }

    @Override
    public String toString() {
        if (feature == Feature.BARRIER) {
            return feature.name();
        }
        String where =
                switch (feature) {
                    case SEND -> " from rank " + root + " to rank " + peer;
                    case BROADCAST, REDUCE, GATHER, GATHER_V, SCATTER, SCATTER_V -> ", root " + root;
                    default -> "";
                };
        return feature + (reduces(feature) ? " " + op : "") + " of " + (varies() ? "up to " : "") + count + " " + type
                + where;
    }
}
