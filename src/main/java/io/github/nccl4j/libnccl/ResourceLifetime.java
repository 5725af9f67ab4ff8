package io.github.nccl4j.libnccl;

import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.sync.Shared;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The lifetime of a {@link NativeResource}. It is released once it or its communicator is closed, no graph or other holder has
 * it, and the device is idle. Any thread may call.
 */
public final class ResourceLifetime extends Shared {
    final NativeResource resource;
    private final NcclComm comm;
    private final String name;
    private final AtomicBoolean closed = new AtomicBoolean();

    ResourceLifetime(NcclComm comm, String name, NativeResource resource) {
        this.comm = comm;
        this.name = name;
        this.resource = resource;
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

    /** Idempotent, and does not wait for enqueued work. */
    public void close() {
        if (closed.compareAndSet(false, true)) {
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
