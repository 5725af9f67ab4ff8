package io.github.nccl4j.profile;

import io.github.nccl4j.stream.CudaQueue;

/**
 * Finds out when launches start and end. Each has a slot, which is not used again before {@link #duration} has answered.
 * The collector asks about launches in their order, and about each one's start first. Times are {@link System#nanoTime}'s.
 */
interface LaunchTimer {
    long NOT_YET = Long.MIN_VALUE;
    int SLOTS = 8192;

    /** Returns the number of slots, a power of two. */
    default int slots() {
        return SLOTS;
    }

    /** Returns when the launch started, or {@link #NOT_YET}. It had not at {@code notBefore}. */
    long start(int slot, long enqueued, long notBefore);

    /** Returns how many nanoseconds the launch took, or {@link #NOT_YET}. It had not ended at {@code notBefore}. */
    long duration(int slot, long notBefore);

    /** No call follows. Launches may still be running. */
    default void close() {}

    /**
     * Returns where the kernel should write its stamps, or 0. This and {@link #after} are for the thread that launches, on a queue that
     * has begun a piece of work and is not capturing.
     */
    default long before(int slot, CudaQueue queue, long now) {
        return 0;
    }

    default void after(int slot, CudaQueue queue) {}
}
