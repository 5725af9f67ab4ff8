package io.github.nccl4j.algorithm;

import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Reduction;

/** The reduction of no elements. */
public final class ReductionIdentity {
    private ReductionIdentity() {}

    /** Returns eight bytes of such elements. */
    public static long of(DataType type, Reduction op) {
        int bits = Byte.SIZE * type.bytes();
        long element = element(type, op, bits) & (-1L >>> (Long.SIZE - bits));
        for (int filled = bits; filled < Long.SIZE; filled *= 2) {
            element |= element << filled;
        }
        return element;
    }

    private static long element(DataType type, Reduction op, int bits) {
        boolean signed = type == DataType.INT8 || type == DataType.INT32 || type == DataType.INT64;
        long lowest = signed ? 1L << (bits - 1) : 0;
        return switch (op) {
            case ReduceOp.PROD -> type.isFloatingPoint() ? bitsOf(type, 1) : 1;
            case ReduceOp.MAX -> type.isFloatingPoint() ? bitsOf(type, Float.NEGATIVE_INFINITY) : lowest;
            case ReduceOp.MIN -> type.isFloatingPoint() ? bitsOf(type, Float.POSITIVE_INFINITY) : ~lowest;
            case BooleanOp.BITWISE_AND -> -1;
            case BooleanOp.LOGICAL_AND -> 1;
            default -> 0;
        };
    }

    private static long bitsOf(DataType type, float value) {
        return switch (type) {
            case FLOAT16 -> Float.floatToFloat16(value);
            case BFLOAT16 -> Float.floatToIntBits(value) >>> Short.SIZE;
            case FLOAT32 -> Float.floatToIntBits(value);
            default -> Double.doubleToLongBits(value);
        };
    }
}
