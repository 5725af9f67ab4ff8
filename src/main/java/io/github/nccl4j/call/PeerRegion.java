package io.github.nccl4j.call;

import io.github.nccl4j.memory.Region;

/** The memory that a rank sends to one peer, or receives from it. */
public record PeerRegion(int peer, Region region) {}
