package io.github.nccl4j.testing;

import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.ReduceOp;
import java.util.stream.IntStream;

/**
 * Seeded inputs whose reduction is the same in any order, for up to 16 ranks. Any rank can work out any other's, so
 * ranks need share nothing but the seed.
 */
public record Inputs(DataType type, ReduceOp op, int ranks, long seed) implements Reference.Input {
    private static final double[] FACTORS = {1, -1, 2, 0.5, -2, 1, -0.5, 1};

    public long[] of(int rank, int count) {
        return IntStream.range(0, count)
                .mapToLong(index -> element(rank, index))
                .toArray();
    }

    public long[] reduced(int count) {
        return Reference.output(CallSpec.of(Feature.ALL_REDUCE, type, op, ranks, count), 0, this);
    }

    @Override
    public long element(int rank, int index) {
        long shared = mix(seed * 0x9e3779b97f4a7c15L + index);
        long random = mix(shared + rank + 1);
        if (!type.isFloatingPoint()) {
            // Odd factors, or most products would be 0.
            return Elements.truncate(type, op == ReduceOp.PROD ? random | 1 : random);
        }
        int small = Math.floorMod(random, 31) - 15;
        // Only two ranks bring an inexact term. Adding two is commutative, and the others' terms are exact.
        boolean chosen = Math.floorMod(rank + Math.floorMod(shared, ranks), ranks) < 2;
        return Elements.fromDouble(
                type,
                switch (op) {
                    case SUM, MIN, MAX -> small;
                    case PROD -> (rank < 8 ? FACTORS[(int) (random & 7)] : 1) * (chosen ? 3 : 1);
                    case AVG -> chosen ? Math.floorMod(random, 200) + 1 : 0;
                });
    }

    /**
     * Returns an element of another sort. Floats are inexact, so their reduction shows its order. Many integers are 0 or
     * one bit, so logic has all its cases.
     */
    public static long arbitrary(DataType type, long seed, int rank, int index) {
        long bits = mix(mix(seed + index) + rank);
        if (type.isFloatingPoint()) {
            return Elements.fromDouble(type, (bits >> 40) / (double) (1 << 22));
        }
        long bit = 1L << ((bits >>> 8) % (8L * type.bytes()));
        return Elements.truncate(type, (bits & 3) == 0 ? 0 : (bits & 3) == 1 ? bit : bits >>> 2 | bit);
    }

    /** Scrambles bits, with the multipliers of SplitMix64. */
    public static long mix(long value) {
        long bits = (value ^ (value >>> 30)) * 0xbf58476d1ce4e5b9L;
        bits = (bits ^ (bits >>> 27)) * 0x94d049bb133111ebL;
        return bits ^ (bits >>> 31);
    }
}
