package io.github.nccl4j.memory;

import io.github.nccl4j.driver.Context;
import io.github.nccl4j.sync.Shared;
import java.lang.foreign.MemorySegment;
import java.util.Collection;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * A block of memory and its lifetime. Closing it ends its owner's use at once. It is freed when the last holder has let
 * go and, if a device can reach it, that device has been seen idle.
 */
public final class Allocation extends Shared {
    private final @Nullable Context context;
    private final @Nullable MemorySegment segment;
    private final long address;
    private final Runnable free;
    private final MemoryAccounting.@Nullable AccountEntry entry;
    private final Collection<Shared> attachments = new CopyOnWriteArrayList<>();
    private final AtomicBoolean closed = new AtomicBoolean();

    Allocation(
            @Nullable Context context,
            @Nullable MemorySegment segment,
            long address,
            MemoryAccounting.@Nullable AccountEntry entry,
            Runnable free) {
        this.context = context;
        this.segment = segment;
        this.address = address;
        this.entry = entry;
        this.free = free;
    }

    /** Returns the device that the memory is on or is pinned for, or null for plain host memory. */
    public @Nullable Context context() {
        return context;
    }

    public boolean isOnDevice() {
        return segment == null;
    }

    /** With unified addressing, pinned memory has the same address on the host and on every device. */
    public long address() {
        return address;
    }

    public MemorySegment segment() {
        if (segment == null) {
            throw new IllegalStateException("memory on " + context + " cannot be read as host memory; use copyTo");
        }
        return segment;
    }

    /** Returns the things that a library finds by this memory's address, and that a graph must therefore keep with it. */
    public Collection<Shared> attachments() {
        return attachments;
    }

    public boolean isOpen() {
        return !closed.get() && (segment == null || segment.scope().isAlive());
    }

    public void close() {
        if (closed.compareAndSet(false, true)) {
            if (entry != null) {
                entry.closed();
            }
            release();
        }
    }

    @Override
    protected void dispose() {
        free.run();
    }

    @Override
    public String toString() {
        return "the buffer";
    }
}
