package io.github.nccl4j.control;

/** How far a rank has come: its calls, its enqueued operations, and the gathers of its mesh that it has entered. */
public record Progress(int rank, long calls, long operations, long gathers) {}
