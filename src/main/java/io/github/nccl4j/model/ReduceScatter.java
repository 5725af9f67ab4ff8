package io.github.nccl4j.model;

/**
 * Reduces all ranks' {@code send}, and leaves the r-th of its equal parts in rank r's {@code recv}. So {@code send} holds
 * ranks times as many elements. In place means that {@code recv} is this rank's part of {@code send}.
 */
public record ReduceScatter(Buffer send, Buffer recv, Reduction op) implements Operation {}
