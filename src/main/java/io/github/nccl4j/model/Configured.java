package io.github.nccl4j.model;

/** A collective with settings of its own, which must be the same on every rank. */
public record Configured(Operation collective, CallConfig config) implements Operation {}
