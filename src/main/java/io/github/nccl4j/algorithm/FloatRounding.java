package io.github.nccl4j.algorithm;

import io.github.nccl4j.model.DataType;

/** The rounding that both executors must do alike. */
public final class FloatRounding {
    private FloatRounding() {}

    /**
     * Rounds a float's bits to nearest even, leaving BF16 in the upper half. A NaN stays one if its lower half is 0, which
     * holds for any result of arithmetic on BF16 values.
     */
    public static int roundToBfloat16(int bits) {
        return (bits + 0x7fff + ((bits >>> 16) & 1)) & 0xffff0000;
    }

    /** Returns 1 / ranks as libnccl has it for an average: rounded to the type, through float for the narrow ones. */
    public static double reciprocal(DataType type, int ranks) {
        float single = (float) (1.0 / ranks);
        return switch (type) {
            case FLOAT16 -> Float.float16ToFloat(Float.floatToFloat16(single));
            case BFLOAT16 -> Float.intBitsToFloat(roundToBfloat16(Float.floatToRawIntBits(single)));
            case FLOAT32 -> single;
            default -> 1.0 / ranks;
        };
    }

    /** Returns the bits of {@link #reciprocal} in the type, repeated to fill 64 bits. */
    public static long reciprocalBits(DataType type, int ranks) {
        double value = reciprocal(type, ranks);
        int single = Float.floatToRawIntBits((float) value);
        return switch (type) {
            case FLOAT16 -> Float.floatToFloat16((float) value) * 0x0001_0001_0001_0001L;
            case BFLOAT16 -> (single >>> 16) * 0x0001_0001_0001_0001L;
            case FLOAT32 -> single * 0x1_0000_0001L;
            default -> Double.doubleToRawLongBits(value);
        };
    }
}
