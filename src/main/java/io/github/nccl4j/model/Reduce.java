package io.github.nccl4j.model;

import org.jspecify.annotations.Nullable;

/**
 * Leaves the reduction of all ranks' {@code send} in the root's {@code recv}. Both hold the same count, and may be the
 * same memory. Ranks other than the root may pass null for {@code recv}.
 */
public record Reduce(Buffer send, @Nullable Buffer recv, Reduction op, int root) implements Operation {}
