package io.github.nccl4j.memory;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Cuda;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.stream.HostQueue;
import io.github.nccl4j.stream.WorkQueue;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A range of bytes in an allocation: what a buffer is, less its type. */
public final class Region {
    private final Allocation allocation;
    private final long bytes;
    private final MemorySegment pointer;
    private final @Nullable MemorySegment segment;

    public Region(Allocation allocation, long offset, long bytes) {
        this.allocation = allocation;
        this.bytes = bytes;
        this.pointer = MemorySegment.ofAddress(allocation.address() + offset);
        this.segment = allocation.isOnDevice() ? null : allocation.segment().asSlice(offset, bytes);
    }

    public Allocation allocation() {
        return allocation;
    }

    public long bytes() {
        return bytes;
    }

    public long address() {
        return pointer.address();
    }

    /** Returns the address as the bindings take it: a segment of no length, made once. */
    public MemorySegment pointer() {
        return pointer;
    }

    /** Returns host memory, and throws for device memory. */
    public MemorySegment segment() {
        return segment == null ? allocation.segment() : segment;
    }

    public Region slice(long from, long length) {
        return new Region(allocation, address() - allocation.address() + from, length);
    }

    public boolean overlaps(Region other) {
        return bytes > 0
                && other.bytes > 0
                && address() < other.address() + other.bytes
                && other.address() < address() + bytes;
    }

    /** Ties the region to the piece of work that the queue has begun. A close that came first is an error. */
    public void useOn(CudaQueue queue) {
        if (!allocation.isOpen()) {
            throw new IllegalStateException("a buffer was closed by another thread during the call that uses it");
        }
        queue.uses(allocation);
        queue.uses(allocation.attachments());
    }

    public void write(MemorySegment source) {
        allocation.retain();
        try {
            if (segment == null) {
                copier().upload(address(), source);
            } else {
                segment.copyFrom(source);
            }
        } finally {
            allocation.release();
        }
    }

    public void read(MemorySegment target) {
        allocation.retain();
        try {
            if (segment == null) {
                copier().download(target, address());
            } else {
                target.copyFrom(segment);
            }
        } finally {
            allocation.release();
        }
    }

    /** Copies a region of the same size, and returns when that is done. */
    public void copyFrom(Region source) {
        holdWith(source);
        try {
            if (source.segment != null && (segment != null || source.allocation.context() == null)) {
                write(source.segment);
            } else if (segment != null && allocation.context() == null) {
                source.read(segment);
            } else {
                (segment == null ? this : source).copier().copy(address(), source.address(), bytes);
            }
        } finally {
            releaseWith(source);
        }
    }

    /** Enqueues the copy of a region of the same size. */
    public void copyFrom(Region source, WorkQueue target) {
        switch (target) {
            case CudaQueue queue -> enqueueCopy(source, queue);
            case HostQueue queue -> enqueueCopy(source, queue);
        }
    }

    private void enqueueCopy(Region source, CudaQueue queue) {
        Context context = queue.context();
        if (!context.equals(allocation.context()) || !context.equals(source.allocation.context())) {
            throw new IllegalArgumentException(
                    "a copy on " + queue + " needs both buffers on that device or pinned for it;"
                            + " use Buffer.allocatePinned, or the blocking copyFrom");
        }
        try (var _ = queue.begin()) {
            useOn(queue);
            source.useOn(queue);
            try (var _ = context.enter()) {
                Cuda.check(CudaH.cuMemcpyAsync(address(), source.address(), bytes, queue.handle()), "cuMemcpyAsync");
            }
        }
    }

    private void enqueueCopy(Region source, HostQueue queue) {
        if (segment == null || source.segment == null) {
            throw new IllegalArgumentException("a host stream cannot copy device memory; use a stream of that device");
        }
        holdWith(source);
        try {
            queue.submit(() -> {
                try {
                    segment.copyFrom(source.segment);
                } finally {
                    releaseWith(source);
                }
            });
        } catch (RuntimeException | Error e) {
            releaseWith(source);
            throw e;
        }
    }

    /** Keeps both regions' memory until {@link #releaseWith}, or throws and keeps neither. */
    public void holdWith(Region other) {
        allocation.retain();
        try {
            other.allocation.retain();
        } catch (IllegalStateException closed) {
            allocation.release();
            throw closed;
        }
    }

    public void releaseWith(Region other) {
        other.allocation.release();
        allocation.release();
    }

    private Copier copier() {
        return Copier.of(Objects.requireNonNull(allocation.context()));
    }
}
