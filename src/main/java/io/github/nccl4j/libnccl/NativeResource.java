package io.github.nccl4j.libnccl;

import java.lang.foreign.MemorySegment;

/**
 * Something that a communicator {@linkplain NcclComm#own owns}. Both methods run at most once, on any thread, at a
 * moment when the device is idle. Neither may wait for a peer or call {@link NcclComm}.
 */
public interface NativeResource {
    /**
     * Hands the resource back to the communicator, in its context, and returns libnccl's result. Skipped once the
     * communicator has failed: its abort then drops all that it holds.
     */
    int release(MemorySegment comm);

    /** Lets go of the memory behind the resource. Always runs, once the communicator no longer refers to it. */
    default void free() {}
}
