package io.github.nccl4j.executor.host;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.algorithm.ReductionIdentity;
import io.github.nccl4j.call.ComposedStep;
import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.EnumMap;
import java.util.Map;

/** Folds on host memory, to the bits that {@code fold.cuh} gives. For one thread at a time. */
final class HostFolder {
    private final Map<DataType, Reducer> reducers = new EnumMap<>(DataType.class);

    void run(ComposedStep.Fold fold) {
        MemorySegment memory = fold.scratch().segment();
        long stride = fold.strideBytes();
        for (long at = 0; at < stride; at += Reducer.BLOCK_BYTES) {
            int bytes = (int) Math.min(Reducer.BLOCK_BYTES, stride - at);
            if (fold.op() instanceof BooleanOp op) {
                foldBits(fold, op, memory.asSlice(at), bytes);
            } else {
                foldNumbers(fold, (ReduceOp) fold.op(), memory.asSlice(at), bytes);
            }
        }
        if (fold.shape() == ComposedStep.Shape.EXCLUSIVE) {
            MemorySegment.copy(memory, 0, memory, stride, memory.byteSize() - stride);
            long identity = ReductionIdentity.of(fold.type(), fold.op());
            for (long at = 0; at < stride; at += Long.BYTES) {
                memory.set(JAVA_LONG, at, identity);
            }
        }
    }

    /** Leaves the inclusive scan of one block of each piece. */
    private void foldNumbers(ComposedStep.Fold fold, ReduceOp op, MemorySegment block, int bytes) {
        Reducer reducer = reducers.computeIfAbsent(fold.type(), type -> Reducer.of(type, 1));
        reducer.load(block, 0, bytes);
        for (int piece = 1; piece < fold.pieces(); piece++) {
            reducer.fold(op, block, piece * fold.strideBytes(), bytes);
            reducer.store(block, piece * fold.strideBytes(), bytes);
        }
    }

    private static void foldBits(ComposedStep.Fold fold, BooleanOp op, MemorySegment block, int bytes) {
        boolean logical = op == BooleanOp.LOGICAL_AND || op == BooleanOp.LOGICAL_OR || op == BooleanOp.LOGICAL_XOR;
        int top = Byte.SIZE * fold.type().bytes() - 1;
        long ones = ReductionIdentity.of(fold.type(), BooleanOp.LOGICAL_AND);
        long belowTops = ~(ones << top);
        long stride = fold.strideBytes();
        for (int piece = 0; piece < fold.pieces(); piece++) {
            for (long at = piece * stride; at < piece * stride + bytes; at += Long.BYTES) {
                long word = block.get(JAVA_LONG, at);
                if (logical) {
                    // The sum carries into an element's top bit if any bit below that is set.
                    word = ((((word & belowTops) + belowTops) | word) >>> top) & ones;
                }
                block.set(JAVA_LONG, at, piece == 0 ? word : combine(op, block.get(JAVA_LONG, at - stride), word));
            }
        }
    }

    private static long combine(BooleanOp op, long a, long b) {
        return switch (op) {
            case BITWISE_AND, LOGICAL_AND -> a & b;
            case BITWISE_OR, LOGICAL_OR -> a | b;
            case BITWISE_XOR, LOGICAL_XOR -> a ^ b;
        };
    }
}
