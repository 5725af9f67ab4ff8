package io.github.nccl4j.testing;

import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Seeded inputs whose reduction is the same in any order, for up to 16 ranks. Any rank can work out any other's, so
 * ranks need share nothing but the seed.
 */
public record Inputs(DataType type, ReduceOp op, int ranks, long seed) {
    private static final double[] FACTORS = {1, -1, 2, 0.5, -2, 1, -0.5, 1};

    public long[] of(int rank, long from, int count) {
        return LongStream.range(from, from + count)
                .map(index -> element(rank, index))
                .toArray();
    }

    public long[] reduced(long from, int count) {
        long[] values = new long[ranks];
        long[] result = new long[count];
        for (int i = 0; i < count; i++) {
            for (int rank = 0; rank < ranks; rank++) {
                values[rank] = element(rank, from + i);
            }
            result[i] = Reference.reduce(type, op, values);
        }
        return result;
    }

    public long[] gathered(int count) {
        return IntStream.range(0, ranks)
                .boxed()
                .flatMapToLong(rank -> LongStream.of(of(rank, 0, count)))
                .toArray();
    }

    private long element(int rank, long index) {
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

    /** Scrambles bits, with the multipliers of SplitMix64. */
    public static long mix(long value) {
        long bits = (value ^ (value >>> 30)) * 0xbf58476d1ce4e5b9L;
        bits = (bits ^ (bits >>> 27)) * 0x94d049bb133111ebL;
        return bits ^ (bits >>> 31);
    }
}
