package io.github.nccl4j.executor.host;

import io.github.nccl4j.algorithm.FloatRounding;
import io.github.nccl4j.model.ReduceOp;
import java.lang.foreign.MemorySegment;

/**
 * The floating-point loops. The 16-bit types are widened to float, combined and rounded back. A float has more than
 * twice their precision, so the result is the one that a GPU's 16-bit instruction gives.
 */
final class FloatReducers {
    private FloatReducers() {}

    private static void apply(ReduceOp op, float[] a, float[] b, int n) {
        switch (op) {
            case SUM, AVG -> {
                for (int i = 0; i < n; i++) {
                    a[i] += b[i];
                }
            }
            case PROD -> {
                for (int i = 0; i < n; i++) {
                    a[i] *= b[i];
                }
            }
            case MIN -> {
                for (int i = 0; i < n; i++) {
                    a[i] = Math.min(a[i], b[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < n; i++) {
                    a[i] = Math.max(a[i], b[i]);
                }
            }
        }
    }

    private static void apply(ReduceOp op, double[] a, double[] b, int n) {
        switch (op) {
            case SUM, AVG -> {
                for (int i = 0; i < n; i++) {
                    a[i] += b[i];
                }
            }
            case PROD -> {
                for (int i = 0; i < n; i++) {
                    a[i] *= b[i];
                }
            }
            case MIN -> {
                for (int i = 0; i < n; i++) {
                    a[i] = Math.min(a[i], b[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < n; i++) {
                    a[i] = Math.max(a[i], b[i]);
                }
            }
        }
    }

    private static void scale(float[] a, float factor, int n) {
        for (int i = 0; i < n; i++) {
            a[i] *= factor;
        }
    }

    static final class Singles extends Reducer {
        private final float[] ours = new float[BLOCK_BYTES / 4];
        private final float[] theirs = new float[BLOCK_BYTES / 4];
        private final float factor;

        Singles(float factor) {
            use(MemorySegment.ofArray(ours), MemorySegment.ofArray(theirs));
            this.factor = factor;
        }

        @Override
        void combine(ReduceOp op, int bytes) {
            apply(op, ours, theirs, bytes / 4);
        }

        @Override
        void average(int bytes) {
            scale(ours, factor, bytes / 4);
        }
    }

    static final class Doubles extends Reducer {
        private final double[] ours = new double[BLOCK_BYTES / 8];
        private final double[] theirs = new double[BLOCK_BYTES / 8];
        private final double factor;

        Doubles(double factor) {
            use(MemorySegment.ofArray(ours), MemorySegment.ofArray(theirs));
            this.factor = factor;
        }

        @Override
        void combine(ReduceOp op, int bytes) {
            apply(op, ours, theirs, bytes / 8);
        }

        @Override
        void average(int bytes) {
            for (int i = 0; i < bytes / 8; i++) {
                ours[i] *= factor;
            }
        }
    }

    static final class Halves extends Reducer {
        private final short[] ours = new short[BLOCK_BYTES / 2];
        private final short[] theirs = new short[BLOCK_BYTES / 2];
        private final float[] a = new float[BLOCK_BYTES / 2];
        private final float[] b = new float[BLOCK_BYTES / 2];
        private final float factor;

        Halves(float factor) {
            use(MemorySegment.ofArray(ours), MemorySegment.ofArray(theirs));
            this.factor = factor;
        }

        @Override
        void combine(ReduceOp op, int bytes) {
            widen(ours, a, bytes / 2);
            widen(theirs, b, bytes / 2);
            apply(op, a, b, bytes / 2);
            narrow(a, ours, bytes / 2);
        }

        @Override
        void average(int bytes) {
            widen(ours, a, bytes / 2);
            scale(a, factor, bytes / 2);
            narrow(a, ours, bytes / 2);
        }

        private static void widen(short[] from, float[] to, int n) {
            for (int i = 0; i < n; i++) {
                to[i] = Float.float16ToFloat(from[i]);
            }
        }

        private static void narrow(float[] from, short[] to, int n) {
            for (int i = 0; i < n; i++) {
                to[i] = Float.floatToFloat16(from[i]);
            }
        }
    }

    /**
     * Two elements to an int, one pass for each, and bits become floats by a bulk copy. The JIT vectorises neither a
     * widening from short to int nor a loop that stores {@code intBitsToFloat}.
     */
    static final class Bfloats extends Reducer {
        private final int[] ours = new int[BLOCK_BYTES / 4];
        private final int[] theirs = new int[BLOCK_BYTES / 4];
        private final float[] a = new float[BLOCK_BYTES / 4];
        private final float[] b = new float[BLOCK_BYTES / 4];
        private final int[] bits = new int[BLOCK_BYTES / 4];
        private final MemorySegment aMemory = MemorySegment.ofArray(a);
        private final MemorySegment bMemory = MemorySegment.ofArray(b);
        private final MemorySegment bitsMemory = MemorySegment.ofArray(bits);
        private final float factor;

        Bfloats(float factor) {
            use(MemorySegment.ofArray(ours), MemorySegment.ofArray(theirs));
            this.factor = factor;
        }

        @Override
        void combine(ReduceOp op, int bytes) {
            int n = Math.ceilDiv(bytes, 4);
            for (int shift = 0; shift <= 16; shift += 16) {
                widen(ours, shift, aMemory, n);
                widen(theirs, shift, bMemory, n);
                apply(op, a, b, n);
                narrow(shift, n);
            }
        }

        @Override
        void average(int bytes) {
            int n = Math.ceilDiv(bytes, 4);
            for (int shift = 0; shift <= 16; shift += 16) {
                widen(ours, shift, aMemory, n);
                scale(a, factor, n);
                narrow(shift, n);
            }
        }

        private void widen(int[] from, int shift, MemorySegment to, int n) {
            int[] out = bits;
            for (int i = 0; i < n; i++) {
                out[i] = (from[i] << shift) & 0xffff0000;
            }
            MemorySegment.copy(bitsMemory, 0, to, 0, 4L * n);
        }

        private void narrow(int shift, int n) {
            MemorySegment.copy(aMemory, 0, bitsMemory, 0, 4L * n);
            int[] in = bits;
            int[] out = ours;
            int other = 0xffff << shift;
            for (int i = 0; i < n; i++) {
                out[i] = (out[i] & other) | (FloatRounding.roundToBfloat16(in[i]) >>> shift);
            }
        }
    }
}
