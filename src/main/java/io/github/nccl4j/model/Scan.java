package io.github.nccl4j.model;

/**
 * Leaves in rank r's {@code recv} the reduction of the {@code send} of ranks 0 to r, taken in that order, in
 * {@link Mode#HYBRID}. The two buffers may be the same memory.
 */
public record Scan(Buffer send, Buffer recv, Reduction op) implements Operation {}
