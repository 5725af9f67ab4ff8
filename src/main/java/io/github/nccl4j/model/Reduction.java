package io.github.nccl4j.model;

/**
 * How the ranks' elements are combined: a {@link ReduceOp}, a {@link BooleanOp}, or a custom reduction that a libnccl communicator made. Only
 * nccl4j implements this.
 */
public interface Reduction {}
