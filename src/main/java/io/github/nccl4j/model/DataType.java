package io.github.nccl4j.model;

/** The type of a buffer's elements. Unsigned and narrow floating-point values travel as bits in Java's signed arrays. */
public enum DataType {
    /** Copied from and to {@code byte[]}. */
    INT8(1),
    /** Copied from and to {@code byte[]}. */
    UINT8(1),
    /** Copied from and to {@code int[]}. */
    INT32(4),
    /** Copied from and to {@code int[]}. */
    UINT32(4),
    /** Copied from and to {@code long[]}. */
    INT64(8),
    /** Copied from and to {@code long[]}. */
    UINT64(8),
    /** IEEE 754 binary16, copied from and to {@code short[]}: see {@link Float#floatToFloat16}. */
    FLOAT16(2),
    /** Copied from and to {@code float[]}. */
    FLOAT32(4),
    /** Copied from and to {@code double[]}. */
    FLOAT64(8),
    /** The upper half of a {@code float}, copied from and to {@code short[]}. */
    BFLOAT16(2),
    /** 8-bit floating point with 4 exponent bits, copied from and to {@code byte[]}. Only libnccl reduces it. */
    FLOAT8_E4M3(1),
    /** 8-bit floating point with 5 exponent bits, copied from and to {@code byte[]}. Only libnccl reduces it. */
    FLOAT8_E5M2(1);

    private final int bytes;

    DataType(int bytes) {
        this.bytes = bytes;
    }

    /** Returns the size of one element. */
    public int bytes() {
        return bytes;
    }

    public boolean isFloatingPoint() {
        return switch (this) {
            case INT8, UINT8, INT32, UINT32, INT64, UINT64 -> false;
            case FLOAT16, FLOAT32, FLOAT64, BFLOAT16, FLOAT8_E4M3, FLOAT8_E5M2 -> true;
        };
    }
}
