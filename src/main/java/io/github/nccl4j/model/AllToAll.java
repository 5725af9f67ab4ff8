package io.github.nccl4j.model;

/**
 * Cuts both buffers into as many equal parts as there are ranks, and leaves the j-th part of rank i's {@code send} in the
 * i-th part of rank j's {@code recv}. There is no in-place form.
 */
public record AllToAll(Buffer send, Buffer recv) implements Operation {}
