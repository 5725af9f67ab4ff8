package io.github.nccl4j.resource;

import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Reduction;

/** A reduction that serves the collectives of one communicator, for one type. */
public interface CustomReduction extends CommResource, Reduction {
    DataType type();

    /** Returns the {@code ncclRedOp_t}, for other native code. */
    int handle();
}
