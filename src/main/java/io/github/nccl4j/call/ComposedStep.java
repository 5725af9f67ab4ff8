package io.github.nccl4j.call;

import io.github.nccl4j.memory.Region;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Reduction;
import java.util.List;

/** One of the things that a composed operation does, each after the one before has ended on this rank. */
public sealed interface ComposedStep {
    /** Messages that all run at once. One to the rank itself is a copy. */
    record Exchange(List<PeerRegion> sends, List<PeerRegion> recvs) implements ComposedStep {}

    /** Folds equal pieces that fill {@code scratch}, in order and in place. Each is a multiple of 16 bytes. */
    record Fold(Region scratch, int pieces, DataType type, Reduction op, Shape shape) implements ComposedStep {
        public long strideBytes() {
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
