package io.github.nccl4j.cli.measure;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

class InputPatternTest {
    @ParameterizedTest
    @FieldSource("io.github.nccl4j.algorithm.RingLimits#TYPES")
    void everyOrderOfReductionGivesTheExpectedBits(DataType type) {
        Random random = new Random(1);
        for (ReduceOp op : ReduceOp.values()) {
            for (int ranks : new int[] {1, 2, 3, 4, 7, 8, 9, 63, 64, 100, 1000, 1024}) {
                InputPattern pattern = new InputPattern(type, op, ranks);
                for (int trial = 0; trial < 40; trial++) {
                    int position = random.nextInt(InputPattern.PERIOD);
                    List<Long> inputs = inputs(pattern, ranks, position);
                    Collections.shuffle(inputs, random);
                    assertThat(reduce(type, op, ranks, inputs))
                            .as("%s over %d ranks at %d", op, ranks, position)
                            .isEqualTo(cut(type, pattern.expected(position)));
                }
            }
        }
    }

    @ParameterizedTest
    @FieldSource("io.github.nccl4j.algorithm.RingLimits#TYPES")
    void leavingOutAnyRankChangesTheResult(DataType type) {
        for (ReduceOp op : ReduceOp.values()) {
            for (int ranks : new int[] {2, 3, 8, 9}) {
                InputPattern pattern = new InputPattern(type, op, ranks);
                for (int absent = 0; absent < ranks; absent++) {
                    int changed = 0;
                    for (int position = 0; position < 2 * ranks; position++) {
                        List<Long> inputs = inputs(pattern, ranks, position);
                        inputs.remove(absent);
                        changed += reduce(type, op, ranks, inputs) == cut(type, pattern.expected(position)) ? 0 : 1;
                    }
                    assertThat(changed)
                            .as("%s without rank %d of %d", op, absent, ranks)
                            .isPositive();
                }
            }
        }
    }

    @ParameterizedTest
    @FieldSource("io.github.nccl4j.algorithm.RingLimits#TYPES")
    void resultsStayVariedWithManyRanks(DataType type) {
        for (ReduceOp op : ReduceOp.values()) {
            for (int ranks : new int[] {2, 7, 100}) {
                InputPattern pattern = new InputPattern(type, op, ranks);
                long repeats = IntStream.range(0, 200)
                        .filter(position -> pattern.expected(position) == pattern.expected(position + 1))
                        .count();
                // A byte divided by 100 has only three values.
                int allowed = op == ReduceOp.AVG && type.bytes() == 1 && ranks == 100 ? 160 : 50;
                assertThat(repeats).as("%s over %d ranks", op, ranks).isLessThan(allowed);
            }
        }
    }

    private static List<Long> inputs(InputPattern pattern, int ranks, int position) {
        return new ArrayList<>(IntStream.range(0, ranks)
                .mapToObj(rank -> pattern.input(rank, position))
                .toList());
    }

    /** Reduces as an engine does: from the elements' bits, rounding to the type after every step. */
    private static long reduce(DataType type, ReduceOp op, int ranks, List<Long> inputs) {
        if (type.isFloatingPoint()) {
            double scale = op == ReduceOp.AVG ? round(type, 1.0 / ranks) : 1;
            return encode(
                    type,
                    inputs.stream()
                            .mapToDouble(bits -> round(type, decode(type, bits) * scale))
                            .reduce((a, b) -> round(type, combine(op, a, b)))
                            .orElseThrow());
        }
        boolean unsigned = type.name().startsWith("U");
        long result = inputs.stream()
                .mapToLong(bits -> extend(type, bits))
                .reduce((a, b) -> extend(type, combine(op, a, b, unsigned ? Long.compareUnsigned(a, b) < 0 : a < b)))
                .orElseThrow();
        if (op == ReduceOp.AVG) {
            result = unsigned ? Long.divideUnsigned(result, ranks) : result / ranks;
        }
        return cut(type, result);
    }

    private static double combine(ReduceOp op, double a, double b) {
        return switch (op) {
            case SUM, AVG -> a + b;
            case PROD -> a * b;
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
        };
    }

    private static long combine(ReduceOp op, long a, long b, boolean less) {
        return switch (op) {
            case SUM, AVG -> a + b;
            case PROD -> a * b;
            case MIN -> less ? a : b;
            case MAX -> less ? b : a;
        };
    }

    private static long cut(DataType type, long bits) {
        return bits & (-1L >>> (64 - 8 * type.bytes()));
    }

    private static long extend(DataType type, long bits) {
        int spare = 64 - 8 * type.bytes();
        return type.name().startsWith("U") ? cut(type, bits) : (bits << spare) >> spare;
    }

    private static double round(DataType type, double value) {
        return decode(type, encode(type, value));
    }

    private static long encode(DataType type, double value) {
        long bits =
                switch (type) {
                    case FLOAT16 -> Float.floatToFloat16((float) value);
                    case BFLOAT16 -> {
                        int unit = Math.getExponent(value) - 7;
                        yield Float.floatToRawIntBits((float) Math.scalb(Math.rint(Math.scalb(value, -unit)), unit))
                                >> 16;
                    }
                    case FLOAT32 -> Float.floatToRawIntBits((float) value);
                    default -> Double.doubleToRawLongBits(value);
                };
        return cut(type, bits);
    }

    private static double decode(DataType type, long bits) {
        return switch (type) {
            case FLOAT16 -> Float.float16ToFloat((short) bits);
            case BFLOAT16 -> Float.intBitsToFloat((int) bits << 16);
            case FLOAT32 -> Float.intBitsToFloat((int) bits);
            default -> Double.longBitsToDouble(bits);
        };
    }
}
