package io.github.nccl4j.model;

import org.jspecify.annotations.Nullable;

/**
 * A {@link Scatter} in which the ranks' counts may differ, in {@link Mode#HYBRID}. Only the root's {@code send} and
 * {@code parts} are used, so other ranks may pass null. In place means that {@code recv} is the root's part of {@code send}.
 */
public record ScatterV(@Nullable Buffer send, @Nullable Parts parts, Buffer recv, int root) implements Operation {}
