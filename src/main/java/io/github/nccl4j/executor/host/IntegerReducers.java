package io.github.nccl4j.executor.host;

import io.github.nccl4j.model.ReduceOp;
import java.lang.foreign.MemorySegment;

/**
 * The integer loops. Flipping the sign bit turns an unsigned comparison into a signed one, so one loop serves both.
 * Division has no vector instruction.
 */
final class IntegerReducers {
    private IntegerReducers() {}

    /** Four bytes to an int, since the JIT vectorises few operations on bytes. */
    static final class Bytes extends Reducer {
        private static final int TOPS = 0x80808080;

        private final int[] ours = new int[BLOCK_BYTES / 4];
        private final int[] theirs = new int[BLOCK_BYTES / 4];
        private final int[] scratch = new int[BLOCK_BYTES / 4];
        private final int flip;
        private final byte[] quotients = new byte[256];

        Bytes(boolean signed, int ranks) {
            use(MemorySegment.ofArray(ours), MemorySegment.ofArray(theirs));
            this.flip = signed ? TOPS : 0;
            for (int value = 0; value < 256; value++) {
                quotients[value] = (byte) ((signed ? (byte) value : value) / ranks);
            }
        }

        @Override
        void combine(ReduceOp op, int bytes) {
            int n = Math.ceilDiv(bytes, 4);
            switch (op) {
                case SUM, AVG -> add(ours, theirs, n);
                case PROD -> multiply(ours, theirs, n);
                case MIN, MAX -> {
                    compare(ours, theirs, scratch, n, flip);
                    select(ours, theirs, scratch, n, op == ReduceOp.MIN ? 0 : TOPS);
                }
            }
        }

        private static void add(int[] a, int[] b, int n) {
            for (int i = 0; i < n; i++) {
                a[i] = ((a[i] & ~TOPS) + (b[i] & ~TOPS)) ^ ((a[i] ^ b[i]) & TOPS);
            }
        }

        /** One pass per byte of the int, each small enough for the JIT to unroll. */
        private static void multiply(int[] a, int[] b, int n) {
            for (int shift = 0; shift < 32; shift += 8) {
                multiplyByte(a, b, n, shift);
            }
        }

        private static void multiplyByte(int[] a, int[] b, int n, int shift) {
            int mask = 0xff << shift;
            for (int i = 0; i < n; i++) {
                a[i] = (a[i] & ~mask) | (((a[i] & mask) * (b[i] >>> shift)) & mask);
            }
        }

        /** Sets a byte's top bit where a is at least b: the carry out of a + ~b + 1, from its lower seven bits up. */
        private static void compare(int[] a, int[] b, int[] atLeast, int n, int flip) {
            for (int i = 0; i < n; i++) {
                int low = (a[i] | TOPS) - (b[i] & ~TOPS);
                atLeast[i] = low ^ ((low ^ a[i] ^ flip) & (a[i] ^ b[i]));
            }
        }

        private static void select(int[] a, int[] b, int[] atLeast, int n, int invert) {
            for (int i = 0; i < n; i++) {
                int tops = (atLeast[i] ^ invert) & TOPS;
                a[i] ^= (a[i] ^ b[i]) & (tops | (tops - (tops >>> 7)));
            }
        }

        @Override
        void average(int bytes) {
            for (int i = 0; i < Math.ceilDiv(bytes, 4); i++) {
                int result = 0;
                for (int shift = 0; shift < 32; shift += 8) {
                    result |= (quotients[(ours[i] >>> shift) & 0xff] & 0xff) << shift;
                }
                ours[i] = result;
            }
        }
    }

    static final class Ints extends Reducer {
        private final int[] ours = new int[BLOCK_BYTES / 4];
        private final int[] theirs = new int[BLOCK_BYTES / 4];
        private final int flip;
        private final int ranks;

        Ints(boolean signed, int ranks) {
            use(MemorySegment.ofArray(ours), MemorySegment.ofArray(theirs));
            this.flip = signed ? 0 : Integer.MIN_VALUE;
            this.ranks = ranks;
        }

        @Override
        void combine(ReduceOp op, int bytes) {
            int[] a = ours;
            int[] b = theirs;
            int n = bytes / 4;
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
                case MIN, MAX -> {
                    // Inverting every bit reverses the order.
                    int key = op == ReduceOp.MIN ? flip : ~flip;
                    for (int i = 0; i < n; i++) {
                        a[i] = Math.min(a[i] ^ key, b[i] ^ key) ^ key;
                    }
                }
            }
        }

        @Override
        void average(int bytes) {
            for (int i = 0; i < bytes / 4; i++) {
                ours[i] = flip == 0 ? ours[i] / ranks : Integer.divideUnsigned(ours[i], ranks);
            }
        }
    }

    static final class Longs extends Reducer {
        private final long[] ours = new long[BLOCK_BYTES / 8];
        private final long[] theirs = new long[BLOCK_BYTES / 8];
        private final long flip;
        private final long ranks;

        Longs(boolean signed, int ranks) {
            use(MemorySegment.ofArray(ours), MemorySegment.ofArray(theirs));
            this.flip = signed ? 0 : Long.MIN_VALUE;
            this.ranks = ranks;
        }

        @Override
        void combine(ReduceOp op, int bytes) {
            long[] a = ours;
            long[] b = theirs;
            int n = bytes / 8;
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
                case MIN, MAX -> {
                    long key = op == ReduceOp.MIN ? flip : ~flip;
                    for (int i = 0; i < n; i++) {
                        a[i] = Math.min(a[i] ^ key, b[i] ^ key) ^ key;
                    }
                }
            }
        }

        @Override
        void average(int bytes) {
            for (int i = 0; i < bytes / 8; i++) {
                ours[i] = flip == 0 ? ours[i] / ranks : Long.divideUnsigned(ours[i], ranks);
            }
        }
    }
}
