package io.github.nccl4j.libnccl;

import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Reduction;

/** What a collective needs of a custom reduction. Every {@link Reduction} that a communicator makes is one. */
public interface ReductionHandle extends Reduction {
    ResourceLifetime owned();

    /** Returns the {@code ncclRedOp_t}. */
    int code();

    /** Returns the only type that it reduces. */
    DataType type();
}
