package io.github.nccl4j.testing;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import java.lang.foreign.MemorySegment;

/** Elements of any type as their bits, zero-extended in a long. */
public final class Elements {
    private Elements() {}

    public static void write(Buffer buffer, long[] bits) {
        int size = buffer.type().bytes();
        MemorySegment raw = MemorySegment.ofArray(new byte[bits.length * size]);
        for (int i = 0; i < bits.length; i++) {
            switch (size) {
                case 1 -> raw.setAtIndex(JAVA_BYTE, i, (byte) bits[i]);
                case 2 -> raw.setAtIndex(JAVA_SHORT_UNALIGNED, i, (short) bits[i]);
                case 4 -> raw.setAtIndex(JAVA_INT_UNALIGNED, i, (int) bits[i]);
                default -> raw.setAtIndex(JAVA_LONG_UNALIGNED, i, bits[i]);
            }
        }
        buffer.copyFrom(raw);
    }

    public static long[] read(Buffer buffer) {
        MemorySegment raw = MemorySegment.ofArray(new byte[Math.toIntExact(buffer.bytes())]);
        buffer.copyTo(raw);
        long[] bits = new long[(int) buffer.count()];
        for (int i = 0; i < bits.length; i++) {
            bits[i] = switch (buffer.type().bytes()) {
                case 1 -> Byte.toUnsignedLong(raw.getAtIndex(JAVA_BYTE, i));
                case 2 -> Short.toUnsignedLong(raw.getAtIndex(JAVA_SHORT_UNALIGNED, i));
                case 4 -> Integer.toUnsignedLong(raw.getAtIndex(JAVA_INT_UNALIGNED, i));
                default -> raw.getAtIndex(JAVA_LONG_UNALIGNED, i);
            };
        }
        return bits;
    }

    public static long truncate(DataType type, long bits) {
        return bits & (-1L >>> (64 - 8 * type.bytes()));
    }

    public static double toDouble(DataType type, long bits) {
        return switch (type) {
            case FLOAT16 -> Float.float16ToFloat((short) bits);
            case BFLOAT16 -> Float.intBitsToFloat((int) bits << 16);
            case FLOAT32 -> Float.intBitsToFloat((int) bits);
            case FLOAT64 -> Double.longBitsToDouble(bits);
            default -> throw new IllegalArgumentException(type + " is not a floating-point type");
        };
    }

    /** Rounds to nearest even. */
    public static long fromDouble(DataType type, double value) {
        return truncate(
                type,
                switch (type) {
                    case FLOAT16 -> Float.floatToFloat16((float) value);
                    case BFLOAT16 -> Float.floatToIntBits((float) roundToEightBits(value)) >>> 16;
                    case FLOAT32 -> Float.floatToIntBits((float) value);
                    case FLOAT64 -> Double.doubleToLongBits(value);
                    default -> (long) value;
                });
    }

    /** By arithmetic, so that it shares nothing with the engine's rounding, which works on bits. */
    private static double roundToEightBits(double value) {
        int lastPlace = Math.max(Math.getExponent(value), Float.MIN_EXPONENT) - 7;
        return Math.scalb(Math.rint(Math.scalb(value, -lastPlace)), lastPlace);
    }

    /** Asserts equal bits, except that any NaN stands for any other. */
    public static void assertSame(String what, DataType type, long[] actual, long[] expected) {
        assertClose(what, type, actual, expected, 0);
    }

    /** Also allows floating-point elements an absolute error. */
    public static void assertClose(String what, DataType type, long[] actual, long[] expected, double error) {
        if (actual.length != expected.length) {
            throw new AssertionError(what + ": " + actual.length + " elements, expected " + expected.length);
        }
        for (int i = 0; i < actual.length; i++) {
            if (actual[i] != expected[i] && !(type.isFloatingPoint() && isClose(type, actual[i], expected[i], error))) {
                throw new AssertionError("%s: element %d of %d is 0x%x, expected 0x%x"
                        .formatted(what, i, actual.length, actual[i], expected[i]));
            }
        }
    }

    private static boolean isClose(DataType type, long actual, long expected, double error) {
        double a = toDouble(type, actual);
        double b = toDouble(type, expected);
        return (Double.isNaN(a) && Double.isNaN(b)) || (error > 0 && Math.abs(a - b) <= error);
    }
}
