package io.github.nccl4j.model;

/** How the ranks' elements are combined. Each step rounds to the element type, and integers wrap. */
public enum ReduceOp implements Reduction {
    SUM,
    PROD,
    /** On the ring engine a NaN on any rank gives NaN, as in {@link Math#max}. */
    MAX,
    /** On the ring engine a NaN on any rank gives NaN, as in {@link Math#min}. */
    MIN,
    /**
     * Floating-point elements are multiplied by 1 / ranks and then summed, so the sum cannot overflow on the way.
     * Integers are summed and then divided, rounding toward zero.
     */
    AVG
}
