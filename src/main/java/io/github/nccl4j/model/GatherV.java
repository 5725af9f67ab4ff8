package io.github.nccl4j.model;

import org.jspecify.annotations.Nullable;

/**
 * A {@link Gather} in which the ranks' counts may differ, in {@link Mode#HYBRID}. Only the root's {@code recv} and
 * {@code parts} are used, so other ranks may pass null. In place means that {@code send} is the root's part of {@code recv}.
 */
public record GatherV(
        Buffer send, @Nullable Buffer recv, @Nullable Parts parts, int root) implements Operation {}
