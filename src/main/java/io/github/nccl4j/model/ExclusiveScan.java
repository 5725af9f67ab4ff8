package io.github.nccl4j.model;

/**
 * A {@link Scan} that leaves out the rank's own {@code send}. Rank 0 gets the reduction's identity: 0 for a sum, 1 for a
 * product, the type's lowest value or negative infinity for a maximum, and so on.
 */
public record ExclusiveScan(Buffer send, Buffer recv, Reduction op) implements Operation {}
