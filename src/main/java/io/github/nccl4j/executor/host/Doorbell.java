package io.github.nccl4j.executor.host;

import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Wakes a rank that has parked. Parks are timed, so a peer that cannot ring only makes it slower. */
final class Doorbell {
    private volatile @Nullable Thread sleeper;

    /** Call before the last look at the counter, and {@link #leave} after the wait. */
    void expect() {
        sleeper = Thread.currentThread();
        // Partner: the fence in ring(). Either the sleeper sees the new counter, or the ringer sees the sleeper.
        VarHandle.fullFence();
    }

    void leave() {
        sleeper = null;
    }

    /** Call after storing a counter. */
    void ring() {
        // Partner: the fence in expect().
        VarHandle.fullFence();
        Thread thread = sleeper;
        if (thread != null) {
            LockSupport.unpark(thread);
        }
    }
}
