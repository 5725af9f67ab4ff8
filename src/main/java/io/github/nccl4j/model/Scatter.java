package io.github.nccl4j.model;

import org.jspecify.annotations.Nullable;

/**
 * Leaves the r-th of the equal parts of the root's {@code send} in rank r's {@code recv}. In place means that {@code recv}
 * is the root's part of {@code send}. Other ranks may pass null for {@code send}.
 */
public record Scatter(@Nullable Buffer send, Buffer recv, int root) implements Operation {}
