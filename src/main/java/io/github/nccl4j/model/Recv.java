package io.github.nccl4j.model;

/** Receives what a peer {@linkplain Send sends}. */
public record Recv(Buffer buffer, int peer) implements Operation {}
