package io.github.nccl4j.model;

/**
 * Logical and bitwise reductions of integers, in {@link Mode#HYBRID}. A logical one takes every element but 0 as true, and
 * gives 1 or 0.
 */
public enum BooleanOp implements Reduction {
    BITWISE_AND,
    BITWISE_OR,
    BITWISE_XOR,
    LOGICAL_AND,
    LOGICAL_OR,
    LOGICAL_XOR
}
