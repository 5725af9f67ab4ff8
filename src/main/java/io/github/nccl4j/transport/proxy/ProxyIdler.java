package io.github.nccl4j.transport.proxy;

import io.github.nccl4j.spi.NetTransport.State;
import java.io.Closeable;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;

/**
 * How the proxy thread sleeps. Neither a kernel nor an RDMA device can wake it, so every sleep is timed: to a sixteenth
 * of the time for which nothing has happened, which bounds the share that sleeping adds to any wait.
 */
final class ProxyIdler implements Closeable {
    private static final long LONGEST_NANOS = 10_000_000;
    private static final long MILLISECOND_NANOS = 1_000_000;

    private enum Mode {
        AWAKE,
        PARKED,
        SELECTING
    }

    private final Thread thread;
    private final Selector selector = Selector.open();
    private final List<SelectionKey> keys = new ArrayList<>();
    private final AtomicReference<Mode> mode = new AtomicReference<>(Mode.AWAKE);
    private boolean selecting;

    ProxyIdler(Thread thread) throws IOException {
        this.thread = thread;
    }

    void watch(FifoRelay relay) throws IOException {
        keys.add(relay.edge().socket().register(selector, 0, relay));
    }

    /** Call with the relays locked, before the last look at the counters. Then call {@link #sleep} or {@link #cancel}. */
    void prepare(boolean polling) {
        selecting = !polling;
        for (int i = 0; i < keys.size() && selecting; i++) {
            FifoRelay relay = (FifoRelay) keys.get(i).attachment();
            boolean ended = relay.state() == State.ENDED;
            int ops = ended ? 0 : relay.interestOps();
            keys.get(i).interestOps(ops);
            selecting = ended || ops != 0;
        }
        mode.set(selecting ? Mode.SELECTING : Mode.PARKED);
        // Partner: the fence in wake(). Either the proxy sees the new counter, or the waker sees the mode.
        VarHandle.fullFence();
    }

    void sleep(long idleNanos) throws IOException {
        long nanos = Math.min(idleNanos / 16, LONGEST_NANOS);
        if (selecting) {
            selector.select(key -> {}, Math.max(1, nanos / MILLISECOND_NANOS));
        } else {
            LockSupport.parkNanos(nanos);
        }
        cancel();
    }

    void cancel() {
        mode.set(Mode.AWAKE);
    }

    void wake() {
        // Partner: the fence in prepare().
        VarHandle.fullFence();
        if (mode.get() != Mode.AWAKE) {
            switch (mode.getAndSet(Mode.AWAKE)) {
                case PARKED -> LockSupport.unpark(thread);
                case SELECTING -> selector.wakeup();
                case AWAKE -> {}
            }
        }
    }

    @Override
    public void close() throws IOException {
        selector.close();
    }
}
