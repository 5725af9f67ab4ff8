package io.github.nccl4j.model;

/** Ends on a rank only once every rank has reached it. On libnccl it is an AllReduce of one byte. */
public record Barrier() implements Operation {}
