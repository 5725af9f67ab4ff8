package io.github.nccl4j.model;

/**
 * Leaves the j-th part of rank i's {@code send} in the i-th part of rank j's {@code recv}, in {@link Mode#HYBRID}. Those
 * two must have the same count. There is no in-place form.
 */
public record AllToAllV(Buffer send, Parts sendParts, Buffer recv, Parts recvParts) implements Operation {}
