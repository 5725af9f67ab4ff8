package io.github.nccl4j.model;

/**
 * An {@link AllGather} in which the ranks' counts may differ, in {@link Mode#HYBRID}. All ranks pass the same counts, and
 * each its own displacements. In place means that {@code send} is this rank's part of {@code recv}.
 */
public record AllGatherV(Buffer send, Buffer recv, Parts parts) implements Operation {}
