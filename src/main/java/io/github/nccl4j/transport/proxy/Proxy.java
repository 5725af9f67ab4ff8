package io.github.nccl4j.transport.proxy;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.profile.StepLog;
import io.github.nccl4j.spi.NetTransport.State;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.text.Log;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Drives all network edges of one rank from one daemon thread. It follows the FIFOs' counters alone, so it also serves
 * a graph replay, which never enters Java. Any thread may call its methods.
 */
public final class Proxy implements AutoCloseable {
    /** On the host the proxy competes for a core with the executor, and the executor can wake it. */
    private static final long HOST_SPIN_NANOS = 50_000;

    /** Longer than a kernel takes to start, or to fill a slot. */
    private static final long DEVICE_SPIN_NANOS = 2_000_000;

    private static final long STAND_BY_NANOS = 1_000_000;
    private static final Duration STOP_LIMIT = Duration.ofSeconds(10);

    private final Member member;
    private final List<NetEdge> edges;
    private final Duration timeout;
    private final Runnable wakeExecutor;
    private final boolean servesDevice;
    private final Thread thread;
    private final ProxyIdler sleeper;
    private final AtomicBoolean closing = new AtomicBoolean();

    /** Guards the relays and their transports. */
    private final ReentrantLock lock = new ReentrantLock();

    private final List<FifoRelay> relays = new ArrayList<>();

    private volatile boolean stopped;
    private volatile boolean woken;
    private volatile boolean assisted;
    private volatile boolean standingBy;
    private volatile long lastMoveNanos = System.nanoTime();

    /** The first edge that is still connecting, and the first that has not finished. */
    private final AtomicReference<@Nullable NetEdge> connecting;

    private final AtomicReference<@Nullable NetEdge> unfinished;

    /** When the proxy thread last had work, or was told to expect some. */
    private long lastBusyNanos = System.nanoTime();

    private Proxy(Member member, List<NetEdge> edges, Duration timeout, Runnable wakeExecutor) throws IOException {
        this.member = member;
        this.edges = List.copyOf(edges);
        this.timeout = timeout;
        this.wakeExecutor = wakeExecutor;
        this.servesDevice =
                edges.stream().anyMatch(edge -> edge.link().receiverPart().context() != null);
        this.connecting = new AtomicReference<>(edges.getFirst());
        this.unfinished = new AtomicReference<>(edges.getFirst());
        this.thread = Thread.ofPlatform()
                .daemon()
                .name("nccl4j-proxy-" + member.rank())
                .unstarted(this::run);
        this.sleeper = new ProxyIdler(thread);
    }

    /**
     * Starts a proxy, without waiting for the other ends. It retains the edges' memory, and owns their sockets even if
     * it fails to start.
     *
     * @param edges at least one, each from or to the member's rank
     * @param timeout how long {@link #awaitConnected} and {@link #close} wait while nothing moves
     * @param wakeExecutor runs after the proxy has advanced a counter. It must not block.
     * @throws CommunicationException if a transport cannot open an edge, which fails the member
     */
    public static Proxy start(Member member, List<NetEdge> edges, Duration timeout, Runnable wakeExecutor) {
        NetEdge opening = edges.getFirst();
        Proxy proxy = null;
        try {
            proxy = new Proxy(member, edges, timeout, wakeExecutor);
            for (NetEdge edge : edges) {
                opening = edge;
                proxy.relays.add(new FifoRelay(edge, edge.from() == member.rank(), StepLog.of(member)));
                proxy.sleeper.watch(proxy.relays.getLast());
            }
            proxy.thread.start();
            return proxy;
        } catch (IOException | RuntimeException | LinkageError e) {
            CommunicationException failure = member.fail(new Failure(
                    Reason.SYSTEM,
                    List.of(member.rank()),
                    "rank " + member.rank() + " cannot open " + opening + ": " + describe(e),
                    e));
            if (proxy != null) {
                proxy.release();
            }
            edges.forEach(edge -> closeQuietly(edge.socket()));
            throw failure;
        }
    }

    /**
     * Waits until both ends of every edge have agreed. The executor need not wait for this.
     *
     * @throws CommunicationException if they do not, which fails the member
     */
    public void awaitConnected() {
        awaitNone(connecting, "connect");
        member.checkLatch();
    }

    /** Call after advancing a counter or launching a kernel. It costs a fence unless the proxy is asleep. */
    public void wake() {
        if (!woken) {
            woken = true;
        }
        if (assisted || standingBy) {
            assisted = false;
            LockSupport.unpark(thread);
        }
        sleeper.wake();
    }

    /**
     * Does one round of the proxy's work on the calling thread, and returns whether anything moved. A host executor that
     * calls this after each step and while it spins saves two thread switches a step. The proxy's own thread stands by
     * until the calls have ceased for a millisecond or two, or until {@link #wake}, which should precede a park.
     */
    public boolean assist() {
        if (!assisted) {
            assisted = true;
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

    /**
     * Ends the proxy's work at once, and does not block. The sockets stay open until {@link #close}, so that peers hear
     * the job's real failure before they see this rank go.
     */
    public void stop() {
        stopped = true;
        wake();
    }

    /**
     * Delivers what the executor has filled, unless the job has failed, and releases everything. If nothing moves for
     * the timeout, it fails the member and returns. Call it after the executor's work has ended.
     */
    @Override
    public void close() {
        if (!closing.compareAndSet(false, true)) {
            return;
        }
        wake();
        awaitNone(unfinished, "close");
        stop();
        boolean interrupted = Thread.interrupted();
        try {
            if (thread.join(STOP_LIMIT) && Waits.tryLock(lock, STOP_LIMIT)) {
                try {
                    release();
                } finally {
                    lock.unlock();
                }
                return;
            }
        } catch (InterruptedException e) {
            interrupted = true;
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
        Log.warning("a transport of " + edges + " did not return, so its memory stays allocated");
        edges.forEach(edge -> closeQuietly(edge.socket()));
    }

    /** Waits until no edge is left. Fails the member if the caller is interrupted, or nothing moves for too long. */
    private void awaitNone(AtomicReference<@Nullable NetEdge> left, String verb) {
        long start = System.nanoTime();
        for (NetEdge edge; (edge = left.get()) != null && !hasStopped(); LockSupport.parkNanos(STAND_BY_NANOS)) {
            long now = System.nanoTime();
            if (Thread.currentThread().isInterrupted()) {
                member.latch(Failure.of(
                        Reason.ABORTED,
                        member.rank(),
                        "rank " + member.rank() + " was interrupted while it waited for " + edge + " to " + verb));
            } else if (Math.min(now - start, now - lastMoveNanos) > Waits.nanos(timeout)) {
                member.latch(Failure.of(
                        Reason.TIMEOUT,
                        peer(edge),
                        edge + " did not " + verb + ": rank " + member.rank() + " heard nothing from rank "
                                + peer(edge) + " for " + Waits.describe(timeout)
                                + ". If that rank is only slow, raise Config's timeout"));
            }
        }
    }

    private boolean hasStopped() {
        return stopped || member.failedLongerThan(0);
    }

    private void run() {
        try {
            while (!hasStopped() && unfinished.get() != null) {
                if (assisted && !closing.get()) {
                    standBy();
                } else {
                    work();
                }
            }
        } catch (IOException | RuntimeException | Error e) {
            member.latch(new Failure(
                    Reason.SYSTEM,
                    List.of(member.rank()),
                    "rank " + member.rank() + " cannot drive " + edges + ": " + describe(e),
                    e));
        }
    }

    private void standBy() {
        standingBy = true;
        assisted = false;
        LockSupport.parkNanos(STAND_BY_NANOS);
        standingBy = false;
        lastBusyNanos = System.nanoTime();
    }

    private void work() throws IOException {
        if (woken) {
            woken = false;
            lastBusyNanos = System.nanoTime();
        }
        long idleNanos = System.nanoTime() - lastBusyNanos;
        boolean drowsy = idleNanos > (servesDevice ? DEVICE_SPIN_NANOS : HOST_SPIN_NANOS);
        boolean moved;
        lock.lock();
        try {
            if (drowsy) {
                sleeper.prepare(servesDevice);
            }
            moved = pass();
        } finally {
            lock.unlock();
        }
        if (moved) {
            lastBusyNanos = System.nanoTime();
            lastMoveNanos = lastBusyNanos;
            sleeper.cancel();
        } else if (drowsy && !woken) {
            sleeper.sleep(idleNanos);
        } else {
            sleeper.cancel();
            Backoff.HOST.idle(0);
        }
    }

    /** Gives each edge one turn. Call with the lock held. */
    private boolean pass() {
        if (stopped) {
            return false;
        }
        // Read before the counters, so that the last offers include all that was filled before close().
        boolean finish = closing.get();
        boolean moved = false;
        NetEdge firstConnecting = null;
        NetEdge firstUnfinished = null;
        for (int i = relays.size() - 1; i >= 0; i--) {
            FifoRelay relay = relays.get(i);
            try {
                moved |= relay.advance(finish);
                if (relay.publish()) {
                    wakeExecutor.run();
                }
                firstConnecting = relay.state() == State.CONNECTING ? relay.edge() : firstConnecting;
                firstUnfinished = relay.isFinished() ? firstUnfinished : relay.edge();
            } catch (IOException | RuntimeException e) {
                fail(relay.edge(), e);
                return true;
            }
        }
        // Partner: the reads in awaitConnected() and close().
        connecting.setRelease(firstConnecting);
        unfinished.setRelease(firstUnfinished);
        return moved;
    }

    private void fail(NetEdge edge, Exception cause) {
        // A rank that has heard of another's loss closes its edges too, and is not to blame.
        member.hearFrom(peer(edge));
        member.latch(new Failure(
                Reason.SYSTEM,
                List.of(peer(edge)),
                "rank " + member.rank() + " lost rank " + peer(edge) + " on " + edge + ": " + describe(cause)
                        + ". See what rank " + peer(edge) + " reports, and whether it is still running",
                cause));
        stop();
        wakeExecutor.run();
        try {
            // The other end may be waiting for a goodbye that will not come.
            edge.socket().shutdownOutput();
        } catch (IOException e) {
            cause.addSuppressed(e);
        }
    }

    private int peer(NetEdge edge) {
        return edge.from() == member.rank() ? edge.to() : edge.from();
    }

    private void release() {
        relays.forEach(relay -> closeQuietly(relay::close));
        closeQuietly(sleeper);
        edges.forEach(edge -> closeQuietly(edge.socket()));
    }

    private static void closeQuietly(AutoCloseable resource) {
        try {
            resource.close();
        } catch (Exception e) {
            Log.warning("a network edge did not close cleanly", e);
        }
    }

    private static String describe(Throwable e) {
        String message = e.getMessage();
        return e instanceof IOException && message != null ? message : e.toString();
    }
}
