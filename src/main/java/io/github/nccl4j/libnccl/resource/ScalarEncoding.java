package io.github.nccl4j.libnccl.resource;

import io.github.nccl4j.algorithm.FloatRounding;
import io.github.nccl4j.model.DataType;

/** Turns a number into an element of a type. */
final class ScalarEncoding {
    private ScalarEncoding() {}

    /** Returns the element in the low bits. */
    static long bits(DataType type, double factor) {
        if (!type.isFloatingPoint()) {
            return integer(type, factor);
        }
        return switch (type) {
            case FLOAT64 -> Double.doubleToRawLongBits(factor);
            case FLOAT32 -> Integer.toUnsignedLong(Float.floatToRawIntBits((float) factor));
            case FLOAT16 -> Short.toUnsignedLong(Float.floatToFloat16((float) factor));
            case BFLOAT16 -> FloatRounding.roundToBfloat16(Float.floatToIntBits((float) factor)) >>> 16;
            default ->
                throw new IllegalArgumentException(
                        "a factor of " + type + " cannot be given as a double; pass a buffer of one element");
        };
    }

    private static long integer(DataType type, double factor) {
        boolean unsigned = type == DataType.UINT8 || type == DataType.UINT32 || type == DataType.UINT64;
        // Past 2^53 a double may not be the integer that the caller wrote.
        double limit = Math.scalb(1.0, Math.min(type.bytes() * Byte.SIZE - (unsigned ? 0 : 1), 53));
        if (factor != Math.rint(factor) || factor >= limit || factor < (unsigned ? 0 : -limit)) {
            throw new IllegalArgumentException("the factor " + factor + " is not a value of " + type
                    + " below 2^53; pass a whole number in its range, or a buffer of one element");
        }
        return (long) factor;
    }
}
