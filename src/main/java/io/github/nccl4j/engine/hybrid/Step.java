package io.github.nccl4j.engine.hybrid;

import io.github.nccl4j.engine.Span;
import io.github.nccl4j.memory.Region;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Reduction;
import java.util.List;

/** One of the things that a composed operation does, each after the one before has ended on this rank. */
public sealed interface Step {
    /** Messages that all run at once. One to the rank itself is a copy. */
    record Exchange(List<Span> sends, List<Span> recvs) implements Step {}

    /** Folds equal pieces that fill {@code scratch}, in order and in place. Each is a multiple of 16 bytes. */
    record Fold(Region scratch, int pieces, DataType type, Reduction op, Shape shape) implements Step {
        long strideBytes() {
            return scratch.bytes() / pieces;
        }
    }

    /** What a fold leaves. The order is that of {@code FoldShape} in {@code fold.cuh}. */
    enum Shape {
        /** The fold of all in the last piece, and anything in the others. */
        TOTAL,
        INCLUSIVE,
        EXCLUSIVE
    }
}
