package io.github.nccl4j.model;

import org.jspecify.annotations.Nullable;

/**
 * Leaves the root's {@code send} in every rank's {@code recv}. Both hold the same count, and may be the same memory. Ranks
 * other than the root may pass null for {@code send}.
 */
public record Broadcast(@Nullable Buffer send, Buffer recv, int root) implements Operation {}
