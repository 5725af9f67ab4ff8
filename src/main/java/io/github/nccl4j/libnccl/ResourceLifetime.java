package io.github.nccl4j.libnccl;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.sync.Shared;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Something that a communicator owns in libnccl. It is released once it or its communicator is closed, no graph or other holder
 * has it, and the device is idle. Any thread may call.
 */
public final class ResourceLifetime extends Shared {
    /**
     * Gives the resource back to the {@code ncclComm_t}, in its context, and returns libnccl's result. It must not wait for a peer or
     * call {@link NcclComm}. Skipped once the communicator has failed: its abort then drops all that it holds.
     */
    final ToIntFunction<MemorySegment> handBack;

    private final NcclComm comm;
    private final String name;
    private final @Nullable Allocation memory;
    private final boolean ownsMemory;
    private final AtomicBoolean closed = new AtomicBoolean();
    private volatile boolean freed;

    private ResourceLifetime(
            NcclComm comm,
            String name,
            ToIntFunction<MemorySegment> handBack,
            @Nullable Allocation memory,
            boolean ownsMemory) {
        this.comm = comm;
        this.name = name;
        this.handBack = handBack;
        this.memory = memory;
        this.ownsMemory = ownsMemory;
        comm.own(this);
    }

    /** Makes the communicator close the memory at its end. Hold its lock from the allocation on, so that no close comes between. */
    public static ResourceLifetime ofMemory(NcclComm comm, Allocation memory) {
        return new ResourceLifetime(comm, "the buffer", _ -> NcclH.ncclSuccess(), memory, true);
    }

    /**
     * Makes a resource, with no close of the communicator in between. Both calls get the {@code ncclComm_t}.
     *
     * @param memory what the resource refers to, and so keeps alive
     */
    public static ResourceLifetime make(
            NcclComm comm,
            String name,
            @Nullable Allocation memory,
            String operation,
            ToIntFunction<MemorySegment> create,
            ToIntFunction<MemorySegment> handBack) {
        if (memory != null) {
            memory.retain(); // Partner: free.
        }
        try (NcclComm.HeldLock _ = comm.lock()) {
            comm.call(operation, create);
            ResourceLifetime owned = new ResourceLifetime(comm, name, handBack, memory, false);
            if (memory != null) {
                // A collective uses a window or a registration without naming it, whenever it is given that memory.
                memory.attachments().add(owned);
            }
            return owned;
        } catch (RuntimeException e) {
            if (memory != null) {
                memory.release();
            }
            throw e;
        }
    }

    /** Lets go of the memory behind the resource. Runs once, when the communicator no longer refers to it. */
    void free() {
        freed = true;
        if (memory != null && ownsMemory) {
            memory.close();
        } else if (memory != null) {
            memory.attachments().removeIf(Shared::isDisposed);
            memory.release(); // Partner: make.
        }
    }

    public boolean isFreed() {
        return freed;
    }

    public NcclComm comm() {
        return comm;
    }

    public boolean isOpen() {
        return !closed.get() && !comm.callOrder().isClosed();
    }

    public void requireOpen() {
        if (!isOpen()) {
            throw new IllegalStateException(name + " is closed, or its communicator is; make a new one");
        }
    }

    /** Ties the resource and its communicator to the piece of work that the queue has begun. */
    public void useOn(CudaQueue queue) {
        requireOpen();
        queue.uses(this);
        queue.uses(comm.callOrder());
    }

    /** Returns what a kernel that takes this resource needs kept alive. */
    public List<Shared> keptBy(Context kernel) {
        requireOpen();
        if (!comm.context().equals(kernel)) {
            throw new IllegalArgumentException("a kernel on " + kernel + " cannot use " + describe() + ", which is on "
                    + comm.context() + "; load the module on that GPU");
        }
        return List.of(this, comm.callOrder());
    }

    public String describe() {
        return name + " of rank " + comm.rank();
    }

    /** Idempotent, and does not wait for enqueued work. */
    public void close() {
        if (closed.compareAndSet(false, true)) {
            if (memory != null && ownsMemory) {
                memory.close();
            }
            release();
        }
    }

    @Override
    protected void dispose() {
        comm.releaseWhenIdle(this);
    }

    @Override
    public String toString() {
        return name;
    }
}
