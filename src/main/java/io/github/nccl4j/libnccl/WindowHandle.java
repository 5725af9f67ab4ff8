package io.github.nccl4j.libnccl;

import io.github.nccl4j.model.PutTarget;
import java.lang.foreign.MemorySegment;

/** What a put needs of a window. Every {@link PutTarget} that nccl4j makes is one. */
public interface WindowHandle extends PutTarget {
    ResourceLifetime owned();

    /** Returns the {@code ncclWindow_t}. */
    MemorySegment pointer();

    /** Returns the size that this rank registered. */
    long bytes();
}
