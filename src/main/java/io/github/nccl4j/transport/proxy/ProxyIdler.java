package io.github.nccl4j.transport.proxy;

import io.github.nccl4j.sync.Threads;
import java.io.IOException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** How the proxy thread sleeps: on the sockets that it watches, or parked if the sleep is too short for a selector. */
final class ProxyIdler implements AutoCloseable {
    private static final long MILLISECOND_NANOS = 1_000_000;

    private final Selector selector = Selector.open();

    /** The length of the present sleep, or 0. */
    private final AtomicLong sleepNanos = new AtomicLong();

    private volatile @Nullable Thread sleeper;
    private volatile boolean woken;

    ProxyIdler() throws IOException {}

    SelectionKey register(SocketChannel socket, ProxiedEdges edges) throws IOException {
        return socket.register(selector, 0, edges);
    }

    /** Call before looking for work. A {@link #wake} after this ends the next sleep. */
    void reset() {
        if (woken) {
            woken = false;
        }
    }

    /** Sleeps no longer than this, which may be 0, and marks the edges whose sockets are ready. */
    void sleep(long nanos) throws IOException {
        sleeper = Thread.currentThread();
        // Partner: wake(). Either the proxy sees the flag, or the waker sees the sleep.
        sleepNanos.set(nanos);
        if (nanos >= MILLISECOND_NANOS && !woken) {
            selector.select(ProxyIdler::markDue, nanos / MILLISECOND_NANOS);
            Thread.interrupted(); // it would end every later sleep
        } else {
            if (nanos > 0 && !woken) {
                Threads.sleep(Duration.ofNanos(nanos));
            }
            selector.selectNow(ProxyIdler::markDue);
        }
        sleepNanos.set(0);
    }

    private static void markDue(SelectionKey key) {
        ((ProxiedEdges) key.attachment()).markDue();
    }

    /** Ends the present sleep, unless it is no longer than this. */
    void wake(long toleratedNanos) {
        woken = true;
        if (sleepNanos.get() > toleratedNanos) {
            if (sleepNanos.getAndSet(0) >= MILLISECOND_NANOS) {
                selector.wakeup();
            } else {
                LockSupport.unpark(sleeper);
            }
        }
    }

    @Override
    public void close() throws IOException {
        selector.close();
    }
}
