package io.github.nccl4j.cuda;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.nccl4j.driver.KernelValue.PtxKind;
import java.lang.foreign.MemorySegment;

/**
 * What a {@link Kernel} takes for one parameter: a value made here, a buffer's {@code Pointer}, a window, a device
 * communicator or one of its handles. Only nccl4j implements it.
 */
public interface Argument {
    static Argument of(boolean value) {
        return of((byte) (value ? 1 : 0));
    }

    static Argument of(byte value) {
        return new Constant(MemorySegment.ofArray(new byte[] {value}), PtxKind.INTEGER, "a byte");
    }

    static Argument of(short value) {
        return new Constant(MemorySegment.ofArray(new short[] {value}), PtxKind.INTEGER, "a short");
    }

    static Argument of(int value) {
        return new Constant(MemorySegment.ofArray(new int[] {value}), PtxKind.INTEGER, "an int");
    }

    /** Serves for an address too, which is then neither checked nor kept alive. */
    static Argument of(long value) {
        return new Constant(MemorySegment.ofArray(new long[] {value}), PtxKind.INTEGER, "a long");
    }

    static Argument of(float value) {
        return new Constant(MemorySegment.ofArray(new float[] {value}), PtxKind.FLOAT, "a float");
    }

    static Argument of(double value) {
        return new Constant(MemorySegment.ofArray(new double[] {value}), PtxKind.FLOAT, "a double");
    }

    /** Copies the bytes of a struct that the kernel takes by value. */
    static Argument struct(MemorySegment bytes) {
        return new Constant(MemorySegment.ofArray(bytes.toArray(JAVA_BYTE)), PtxKind.BITS, "a struct");
    }
}
