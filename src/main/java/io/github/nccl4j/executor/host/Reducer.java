package io.github.nccl4j.executor.host;

import io.github.nccl4j.algorithm.FloatRounding;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import java.lang.foreign.MemorySegment;

/**
 * Reduces one block of one type, in two Java arrays that stay in the first-level cache.
 *
 * <p>The JIT vectorises a loop over arrays at one index. It does not vectorise one over three native segments, since it
 * cannot tell that they are apart. Copying a block in and out costs less than that loses.
 */
public abstract class Reducer {
    public static final int BLOCK_BYTES = 8192;

    private MemorySegment ours = MemorySegment.NULL;
    private MemorySegment theirs = MemorySegment.NULL;

    /** A subclass's constructor passes its two arrays. */
    final void use(MemorySegment first, MemorySegment second) {
        ours = first;
        theirs = second;
    }

    public static Reducer of(DataType type, int ranks) {
        double scale = FloatRounding.reciprocal(type, ranks);
        return switch (type) {
            case INT8, UINT8 -> new IntegerReducers.Bytes(type == DataType.INT8, ranks);
            case INT32, UINT32 -> new IntegerReducers.Ints(type == DataType.INT32, ranks);
            case INT64, UINT64 -> new IntegerReducers.Longs(type == DataType.INT64, ranks);
            case FLOAT16 -> new FloatReducers.Halves((float) scale);
            case BFLOAT16 -> new FloatReducers.Bfloats((float) scale);
            case FLOAT32 -> new FloatReducers.Singles((float) scale);
            case FLOAT64 -> new FloatReducers.Doubles(scale);
            case FLOAT8_E4M3, FLOAT8_E5M2 -> throw new IllegalArgumentException("no reducer for " + type);
        };
    }

    /** Takes this rank's input. */
    public final void load(MemorySegment input, long offset, int bytes) {
        MemorySegment.copy(input, offset, ours, 0, bytes);
    }

    /** Folds in what the previous rank sent. */
    public final void fold(ReduceOp op, MemorySegment slots, long offset, int bytes) {
        MemorySegment.copy(slots, offset, theirs, 0, bytes);
        combine(op, bytes);
    }

    public final void store(MemorySegment target, long offset, int bytes) {
        MemorySegment.copy(ours, 0, target, offset, bytes);
    }

    /** Combines the two arrays into the first. An average combines as a sum. */
    abstract void combine(ReduceOp op, int bytes);

    /** Divides the first array by the number of ranks: before the sum for floating-point types, after it for integers. */
    abstract void average(int bytes);
}
