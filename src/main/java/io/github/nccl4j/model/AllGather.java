package io.github.nccl4j.model;

/**
 * Leaves all ranks' {@code send}, in rank order, in every rank's {@code recv}. So {@code recv} holds ranks times as many
 * elements. In place means that {@code send} is this rank's part of {@code recv}.
 */
public record AllGather(Buffer send, Buffer recv) implements Operation {}
