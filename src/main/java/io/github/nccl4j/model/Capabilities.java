package io.github.nccl4j.model;

/**
 * What one communicator can do, given its engine, its mode, its GPU and libnccl's version. Asking runs nothing, and any
 * thread may. Only nccl4j implements this.
 */
public interface Capabilities {
    Mode mode();

    /** Answers for a sum of {@code INT32}, which is supported if anything is. */
    default Capability of(Feature feature) {
        return of(feature, DataType.INT32);
    }

    /** Answers for a sum, where the feature reduces. */
    default Capability of(Feature feature, DataType type) {
        return of(feature, type, ReduceOp.SUM);
    }

    /** The type is ignored where the feature has no data, and the reduction where it does not reduce. */
    Capability of(Feature feature, DataType type, Reduction op);
}
