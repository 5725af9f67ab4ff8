package io.github.nccl4j.transport.proxy;

import io.github.nccl4j.spi.NetTransport.State;
import io.github.nccl4j.sync.Mutex;
import java.io.IOException;
import java.nio.channels.SelectionKey;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The network edges that an executor uses together: those of the ring, or those to and from one peer. The {@link Proxy}
 * polls them while they are busy, and otherwise only when a socket is ready or a counter has moved.
 */
public final class ProxiedEdges {
    /** On the host the proxy competes for a core with the executor, and the executor can wake it. */
    private static final long HOST_SPIN_NANOS = 50_000;

    /** Longer than a kernel takes to start, or to fill a slot. */
    private static final long DEVICE_SPIN_NANOS = 2_000_000;

    private static final long STAND_BY_NANOS = 1_000_000;

    /**
     * Neither a kernel nor an RDMA device can wake the proxy. So it sleeps for a sixteenth of the time for which nothing has
     * happened, which bounds the share that sleeping adds to any wait, and for them no longer than this.
     */
    private static final long LONGEST_POLL_NANOS = 10_000_000;

    private final Proxy proxy;
    private final ProxyIdler idler;
    final FifoRelay[] relays;
    private final SelectionKey[] keys;
    private final boolean servesDevice;

    /** Guards the relays and their transports. */
    private final Mutex lock = new Mutex();

    private volatile boolean woken = true;
    private volatile boolean assisted;
    private volatile boolean receivedAll;

    /** The first edge that is still connecting, and the first that has not finished. */
    volatile @Nullable NetEdge connecting;

    volatile @Nullable NetEdge unfinished;

    // The rest is the proxy thread's.
    private boolean due;
    private boolean polled;

    /** When the edges last moved or were told to expect steps. While the thread stands by, it lies ahead. */
    private long lastBusyNanos;

    ProxiedEdges(Proxy proxy, ProxyIdler idler, List<FifoRelay> opened) throws IOException {
        this.proxy = proxy;
        this.idler = idler;
        this.relays = opened.toArray(FifoRelay[]::new);
        this.keys = new SelectionKey[relays.length];
        this.servesDevice = relays[0].edge.link().receiverPart().context() != null;
        this.connecting = relays[0].edge;
        this.unfinished = relays[0].edge;
        for (int i = 0; i < relays.length; i++) {
            keys[i] = idler.register(relays[i].edge.socket(), this);
        }
    }

    /** Call after advancing a counter or launching a kernel. It costs two fences unless the proxy is asleep. */
    public void wake() {
        if (assisted) {
            assisted = false;
        }
        woken = true;
        idler.wake(0);
    }

    /**
     * Does one round of the proxy's work on the calling thread, and returns whether anything moved. A host executor that
     * calls this after each step and while it spins saves two thread switches a step. The proxy's own thread stands by
     * until the calls have ceased for a millisecond or two, or until {@link #wake}, which should precede a park.
     */
    public boolean assist() {
        if (!assisted) {
            assisted = true;
            idler.wake(LONGEST_POLL_NANOS);
        }
        if (!lock.tryLock()) {
            return false;
        }
        try {
            return pass();
        } finally {
            lock.unlock();
        }
    }

    /** Returns whether the edge that receives has ended, with all its steps in the FIFO. */
    public boolean hasReceivedAll() {
        return receivedAll;
    }

    void markDue() {
        due = true;
    }

    /**
     * The proxy thread's turn. Returns how long it may sleep as far as these edges go, which is 0 while they are busy.
     *
     * @param look whether to look at them even if they are not
     */
    long serve(long now, boolean look) {
        if (woken) {
            woken = false;
            lastBusyNanos = now;
        }
        if (assisted && now - lastBusyNanos >= 0) {
            assisted = false;
            lastBusyNanos = now + STAND_BY_NANOS;
            for (SelectionKey key : keys) {
                key.interestOps(0);
            }
        }
        long idleNanos = now - lastBusyNanos;
        boolean busy = idleNanos <= (servesDevice ? DEVICE_SPIN_NANOS : HOST_SPIN_NANOS);
        due |= busy;
        if (idleNanos < 0) {
            return STAND_BY_NANOS;
        }
        if (((due || look) && work(busy)) || busy) {
            return 0;
        }
        return polled || servesDevice
                ? Math.min(idleNanos / 16, LONGEST_POLL_NANOS)
                : Math.max(idleNanos / 16, STAND_BY_NANOS);
    }

    /** Returns whether there may be more to do at once. */
    private boolean work(boolean busy) {
        if (!lock.tryLock()) {
            return true;
        }
        try {
            for (FifoRelay relay : relays) {
                due |= polled || relay.hasNewSteps();
            }
            if (due && pass()) {
                lastBusyNanos = proxy.moved();
                return true;
            }
            if (due && !busy && !proxy.hasStopped()) {
                due = false;
                watchSockets();
            }
            return false;
        } finally {
            lock.unlock();
        }
    }

    private void watchSockets() {
        polled = false;
        for (int i = 0; i < relays.length; i++) {
            boolean ended = relays[i].state() == State.ENDED;
            int operations = ended ? 0 : relays[i].interestOps();
            keys[i].interestOps(operations);
            polled |= operations == 0 && !ended;
        }
    }

    /** Gives each edge one turn. Call with the lock held. */
    private boolean pass() {
        if (proxy.hasStopped()) {
            return false;
        }
        // Read before the counters, so that the last offers include all that was filled before close().
        boolean finish = proxy.isClosing();
        boolean moved = false;
        NetEdge firstConnecting = null;
        NetEdge firstUnfinished = null;
        for (int i = relays.length - 1; i >= 0; i--) {
            FifoRelay relay = relays[i];
            try {
                moved |= relay.advance(finish);
                if (relay.publish()) {
                    proxy.wakeExecutor.run();
                }
                if (relay.hasReceivedAll()) {
                    receivedAll = true;
                }
                firstConnecting = relay.state() == State.CONNECTING ? relay.edge : firstConnecting;
                firstUnfinished = relay.isFinished() ? firstUnfinished : relay.edge;
            } catch (IOException | RuntimeException e) {
                proxy.fail(relay.edge, e);
                return true;
            } catch (Error e) {
                proxy.fail(e);
                throw e;
            }
        }
        // A volatile write would cost each step a fence.
        if (!Objects.equals(connecting, firstConnecting) || !Objects.equals(unfinished, firstUnfinished)) {
            connecting = firstConnecting;
            unfinished = firstUnfinished;
        }
        return moved;
    }

    /** Returns whether nobody is in a transport any more, or comes out within the limit. */
    boolean awaitIdle(Duration limit) {
        if (!lock.tryHold(limit)) {
            return false;
        }
        lock.unlock();
        return true;
    }
}
