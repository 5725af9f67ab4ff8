package io.github.nccl4j.transport;

import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Wakes a rank that has parked. Parks are timed, so a peer that cannot ring only makes it slower. */
public final class Doorbell {
    private volatile @Nullable Thread sleeper;

    /** Call before the last look at the counter, and {@link #leave} after the wait. */
    public void expect() {
        sleeper = Thread.currentThread();
        // Partner: the fence in ring(). Either the sleeper sees the new counter, or the ringer sees the sleeper.
        VarHandle.fullFence();
    }

    public void leave() {
        sleeper = null;
    }

    /** Call after storing a counter. */
    public void ring() {
        // Partner: the fence in expect().
        VarHandle.fullFence();
        Thread thread = sleeper;
        if (thread != null) {
            LockSupport.unpark(thread);
        }
    }
}
