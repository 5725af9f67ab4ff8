package io.github.nccl4j.testing;

import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import java.util.List;

/** Reductions in plain Java, one element at a time, on the bits that {@link Elements} uses. */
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

    private Reference() {}

    /** Reduces the ranks' values in the order given, rounding after each step. */
    public static long reduce(DataType type, ReduceOp op, long[] values) {
        return type.isFloatingPoint() ? reduceFloats(type, op, values) : reduceIntegers(type, op, values);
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
