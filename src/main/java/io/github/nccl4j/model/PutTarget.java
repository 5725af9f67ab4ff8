package io.github.nccl4j.model;

/** Memory that every rank has registered, so that peers can write to it: a window. Only nccl4j implements this. */
public interface PutTarget {}
