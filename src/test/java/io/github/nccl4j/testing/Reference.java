package io.github.nccl4j.testing;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Reduction;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** The tests' oracle: what each operation gives, in plain Java, on the bits that {@link Elements} uses. */
public final class Reference {
    /** The types that every engine has. */
    public static final List<DataType> TYPES = List.of(
            DataType.INT8,
            DataType.UINT8,
            DataType.INT32,
            DataType.UINT32,
            DataType.INT64,
            DataType.UINT64,
            DataType.FLOAT16,
            DataType.FLOAT32,
            DataType.FLOAT64,
            DataType.BFLOAT16);

    /** The reductions that every engine has. */
    public static final List<ReduceOp> OPS =
            List.of(ReduceOp.SUM, ReduceOp.PROD, ReduceOp.MAX, ReduceOp.MIN, ReduceOp.AVG);

    /** An AllReduce's segments are multiples of this. It decides the bits of results, so it is not the engine's constant. */
    private static final int SEGMENT_UNIT_BYTES = 128;

    /** Every rank's input to a call, with its parts packed. */
    public interface Input {
        long element(int rank, int index);
    }

    private Reference() {}

    /** Returns the ring that leads from each rank to the next higher. */
    public static IntUnaryOperator inRankOrder(int ranks) {
        return rank -> (rank + 1) % ranks;
    }

    /** Returns the ring of the communicator's plan, or that in rank order if the engine does not tell. */
    public static IntUnaryOperator ringOf(Communicator comm) {
        int[] next =
                IntStream.range(0, comm.size()).map(inRankOrder(comm.size())).toArray();
        comm.plan().edges().forEach(edge -> next[edge.from()] = edge.to());
        return rank -> next[rank];
    }

    /** For inputs whose reduction is the same in any order. */
    public static long[] output(CallSpec call, int rank, Input input) {
        return output(call, rank, input, inRankOrder(call.ranks()));
    }

    /**
     * Returns a rank's output, with its parts packed. A scan folds in rank order. Any other reduction starts at the rank
     * after an element's owner, follows the ring, and ends at the owner.
     */
    public static long[] output(CallSpec call, int rank, Input input, IntUnaryOperator next) {
        if (!call.hasOutput(rank)) {
            return new long[0];
        }
        return switch (call.feature()) {
            case SCAN -> fold(call, input, IntStream.rangeClosed(0, rank), 0, call.count());
            case EXCLUSIVE_SCAN -> fold(call, input, IntStream.range(0, rank), 0, call.count());
            case REDUCE -> fold(call, input, endingAt(rank, call, next), 0, call.count());
            case REDUCE_SCATTER -> fold(call, input, endingAt(rank, call, next), rank * call.count(), call.count());
            case ALL_REDUCE -> fromEachRank(call, owner -> segment(call, input, owner, next));
            default ->
                call.gathers()
                        ? fromEachRank(call, from -> part(call, input, from, rank))
                        : part(call, input, call.root(), rank);
        };
    }

    private static long[] fromEachRank(CallSpec call, IntFunction<long[]> part) {
        return IntStream.range(0, call.ranks())
                .mapToObj(part)
                .flatMapToLong(LongStream::of)
                .toArray();
    }

    /** Returns what one rank's input holds for another. */
    private static long[] part(CallSpec call, Input input, int from, int to) {
        int start = IntStream.range(0, call.scatters() ? to : 0)
                .map(earlier -> call.count(from, earlier))
                .sum();
        long[] part = new long[call.count(from, to)];
        Arrays.setAll(part, index -> input.element(from, start + index));
        return part;
    }

    private static long[] segment(CallSpec call, Input input, int owner, IntUnaryOperator next) {
        int unit = SEGMENT_UNIT_BYTES / call.type().bytes();
        int length = Math.ceilDiv(call.count(), call.ranks() * unit) * unit;
        int start = owner * length;
        return fold(call, input, endingAt(owner, call, next), start, Math.clamp(call.count() - start, 0, length));
    }

    private static IntStream endingAt(int owner, CallSpec call, IntUnaryOperator next) {
        return IntStream.iterate(next.applyAsInt(owner), next).limit(call.ranks());
    }

    private static long[] fold(CallSpec call, Input input, IntStream order, int start, int count) {
        int[] ranks = order.toArray();
        long[] values = new long[ranks.length];
        long[] result = new long[count];
        for (int index = 0; index < count; index++) {
            for (int hop = 0; hop < ranks.length; hop++) {
                values[hop] = input.element(ranks[hop], start + index);
            }
            result[index] = reduce(call.type(), call.op(), values);
        }
        return result;
    }

    /** Reduces the ranks' values in the order given, rounding after each step. No values give the identity. */
    static long reduce(DataType type, Reduction op, long[] values) {
        if (op instanceof BooleanOp logic) {
            return reduceBits(type, logic, values);
        }
        ReduceOp arithmetic = (ReduceOp) op;
        if (values.length == 0) {
            return identity(type, arithmetic);
        }
        return type.isFloatingPoint()
                ? reduceFloats(type, arithmetic, values)
                : reduceIntegers(type, arithmetic, values);
    }

    private static long reduceBits(DataType type, BooleanOp op, long[] values) {
        boolean and = op == BooleanOp.BITWISE_AND || op == BooleanOp.LOGICAL_AND;
        boolean logical = op == BooleanOp.LOGICAL_AND || op == BooleanOp.LOGICAL_OR || op == BooleanOp.LOGICAL_XOR;
        long result = !and ? 0 : logical ? 1 : Elements.truncate(type, -1);
        for (long value : values) {
            long next = logical && value != 0 ? 1 : value;
            result = switch (op) {
                case BITWISE_AND, LOGICAL_AND -> result & next;
                case BITWISE_OR, LOGICAL_OR -> result | next;
                case BITWISE_XOR, LOGICAL_XOR -> result ^ next;
            };
        }
        return result;
    }

    private static long identity(DataType type, ReduceOp op) {
        boolean max = op == ReduceOp.MAX;
        if (!max && op != ReduceOp.MIN) {
            return Elements.fromDouble(type, op == ReduceOp.PROD ? 1 : 0);
        }
        return Elements.truncate(
                type,
                switch (type) {
                    case INT8 -> max ? Byte.MIN_VALUE : Byte.MAX_VALUE;
                    case INT32 -> max ? Integer.MIN_VALUE : Integer.MAX_VALUE;
                    case INT64 -> max ? Long.MIN_VALUE : Long.MAX_VALUE;
                    case UINT8, UINT32, UINT64 -> max ? 0 : -1;
                    default -> Elements.fromDouble(type, max ? Double.NEGATIVE_INFINITY : Double.POSITIVE_INFINITY);
                });
    }

    private static long reduceFloats(DataType type, ReduceOp op, long[] values) {
        double scale = op == ReduceOp.AVG ? round(type, 1.0 / values.length) : 1;
        double result = round(type, Elements.toDouble(type, values[0]) * scale);
        for (int i = 1; i < values.length; i++) {
            double next = round(type, Elements.toDouble(type, values[i]) * scale);
            result = round(
                    type,
                    switch (op) {
                        case SUM, AVG -> result + next;
                        case PROD -> result * next;
                        case MIN -> Math.min(result, next);
                        case MAX -> Math.max(result, next);
                    });
        }
        return Elements.fromDouble(type, result);
    }

    private static double round(DataType type, double value) {
        return Elements.toDouble(type, Elements.fromDouble(type, value));
    }

    private static long reduceIntegers(DataType type, ReduceOp op, long[] values) {
        boolean signed = type == DataType.INT8 || type == DataType.INT32 || type == DataType.INT64;
        long result = values[0];
        for (int i = 1; i < values.length; i++) {
            long next = values[i];
            int order = signed
                    ? Long.compare(extend(type, result), extend(type, next))
                    : Long.compareUnsigned(result, next);
            result = Elements.truncate(
                    type,
                    switch (op) {
                        case SUM, AVG -> result + next;
                        case PROD -> result * next;
                        case MIN -> order <= 0 ? result : next;
                        case MAX -> order >= 0 ? result : next;
                    });
        }
        if (op == ReduceOp.AVG) {
            result = signed ? extend(type, result) / values.length : Long.divideUnsigned(result, values.length);
        }
        return Elements.truncate(type, result);
    }

    private static long extend(DataType type, long bits) {
        int unused = 64 - 8 * type.bytes();
        return bits << unused >> unused;
    }
}
