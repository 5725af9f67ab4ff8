package io.github.nccl4j.resource;

/**
 * The GPU memory that libnccl has allocated for a communicator's own use.
 *
 * @param persistentBytes the part that stays while the communicator is suspended
 * @param suspendableBytes the part that suspending gives back
 */
public record MemoryStatistics(long totalBytes, long persistentBytes, long suspendableBytes, boolean suspended) {}
