package io.github.nccl4j.model;

/**
 * Leaves the reduction of all ranks' {@code send} in every rank's {@code recv}. Both hold the same count. In place means
 * that they are the same memory.
 */
public record AllReduce(Buffer send, Buffer recv, Reduction op) implements Operation {}
