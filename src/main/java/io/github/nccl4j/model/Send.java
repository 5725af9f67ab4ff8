package io.github.nccl4j.model;

/**
 * Sends a buffer to a peer, which must make a {@link Recv} of the same type and count. It may not end until the
 * peer receives, so ranks that send to each other put both halves in a group.
 */
public record Send(Buffer buffer, int peer) implements Operation {}
