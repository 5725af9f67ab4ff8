package io.github.nccl4j.model;

import org.jspecify.annotations.Nullable;

/**
 * Leaves all ranks' {@code send}, in rank order, in the root's {@code recv}. In place means that {@code send} is the
 * root's part of {@code recv}. Other ranks may pass null for {@code recv}.
 */
public record Gather(Buffer send, @Nullable Buffer recv, int root) implements Operation {}
