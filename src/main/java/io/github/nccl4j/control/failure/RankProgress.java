package io.github.nccl4j.control.failure;

/** How far a rank has come: its calls, its enqueued operations, and the gathers of its mesh that it has entered. */
public record RankProgress(int rank, long calls, long operations, long gathers) {}
