package io.github.nccl4j.sync;

import java.util.concurrent.atomic.AtomicInteger;

/** Something with one owner that work in progress and captured graphs may keep alive after the owner has closed it. */
public abstract class Shared {
    private final AtomicInteger holders = new AtomicInteger(1);

    /** Adds a holder, or throws if the last one is gone. */
    public final void retain() {
        if (!tryRetain()) {
            throw new IllegalStateException(this + " is closed");
        }
    }

    public final boolean tryRetain() {
        return holders.getAndUpdate(count -> count == 0 ? 0 : count + 1) != 0;
    }

    public final void release() {
        if (holders.decrementAndGet() == 0) {
            dispose();
        }
    }

    public final boolean isDisposed() {
        return holders.get() == 0;
    }

    /** Runs once, on the thread of the last holder. */
    protected abstract void dispose();
}
