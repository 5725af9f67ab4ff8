package io.github.nccl4j.call;

import io.github.nccl4j.memory.Region;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Reduction;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A validated operation of the hybrid mode. */
public sealed interface ComposedOperation {
    Feature feature();

    DataType type();

    /** Returns 0 for an operation that has none. */
    int root();

    /** Has no meaning for one that only moves data. */
    default Reduction op() {
        return ReduceOp.SUM;
    }

    /** Returns a count that all ranks have in common, or 0 if there is none. */
    default long count() {
        return this instanceof Folding folding ? folding.send().bytes() / type().bytes() : 0;
    }

    /** One that only moves data. */
    record Moving(Feature feature, DataType type, int root, List<PeerRegion> sends, List<PeerRegion> recvs)
            implements ComposedOperation {}

    /**
     * One that reduces.
     *
     * @param recv null on a rank that gets no result
     */
    record Folding(
            Feature feature,
            DataType type,
            int root,
            Reduction op,
            Region send,
            @Nullable Region recv) implements ComposedOperation {}
}
