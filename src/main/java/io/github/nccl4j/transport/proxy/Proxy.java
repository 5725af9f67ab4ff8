package io.github.nccl4j.transport.proxy;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.profile.StepLog;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Threads;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.text.Log;
import io.github.nccl4j.wire.Sockets;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Drives all network edges of one rank from one daemon thread, which starts with the first of them. It follows the
 * FIFOs' counters alone, so it also serves a graph replay, which never enters Java. Any thread may call its methods.
 */
public final class Proxy implements AutoCloseable {
    /** While some edges keep the thread busy, the others are looked at this often. */
    private static final long LOOK_NANOS = 50_000;

    /** Only the job's failure does not wake the thread. */
    private static final long LONGEST_SLEEP_NANOS = 500_000_000;

    private static final Duration STOP_LIMIT = Duration.ofSeconds(10);

    private final Member member;
    private final Duration timeout;
    final Runnable wakeExecutor;

    /** Grows under this object's monitor until the proxy is closing. The idler and the thread come with its first. */
    private final List<ProxiedEdges> all = new CopyOnWriteArrayList<>();

    private volatile @Nullable ProxyIdler idler;
    private @Nullable Thread thread;
    private volatile boolean closing;
    private volatile boolean stopped;
    private volatile long lastMoveNanos = System.nanoTime();

    /**
     * @param timeout how long {@link #awaitConnected} and {@link #close} wait while nothing moves
     * @param wakeExecutor runs after the proxy has advanced a counter. It must not block.
     */
    public Proxy(Member member, Duration timeout, Runnable wakeExecutor) {
        this.member = member;
        this.timeout = timeout;
        this.wakeExecutor = wakeExecutor;
    }

    /**
     * Starts to serve edges, without waiting for their other ends. It retains their memory, and owns their sockets even
     * if it throws.
     *
     * @param edges at least one, each from or to the member's rank
     * @throws CommunicationException if a transport cannot open an edge, which fails the member
     */
    public ProxiedEdges add(List<NetEdge> edges) {
        List<FifoRelay> relays = new ArrayList<>();
        try {
            for (NetEdge edge : edges) {
                relays.add(new FifoRelay(edge, edge.from() == member.rank(), StepLog.of(member)));
            }
            return serve(relays);
        } catch (IOException | RuntimeException | Error e) {
            NetEdge edge = edges.get(Math.min(relays.size(), edges.size() - 1));
            try {
                throw member.fail(blame(member.rank(), "cannot open " + edge + ": " + describe(e), e));
            } finally {
                relays.forEach(relay -> closeQuietly(relay::close));
                edges.forEach(each -> Sockets.close(each.socket()));
            }
        }
    }

    private synchronized ProxiedEdges serve(List<FifoRelay> relays) throws IOException {
        if (closing) {
            throw new IOException("it has closed its communicator");
        }
        ProxyIdler shared = idler == null ? new ProxyIdler() : idler;
        idler = shared;
        if (thread == null) {
            thread = Threads.start("proxy-" + member.rank(), () -> run(shared), this::fail);
        }
        ProxiedEdges edges = new ProxiedEdges(this, shared, relays);
        all.add(edges);
        edges.wake();
        return edges;
    }

    /**
     * Waits until both ends of every edge have agreed. The executor need not wait for this.
     *
     * @throws CommunicationException if they do not, which fails the member
     */
    public void awaitConnected() {
        all.forEach(edges -> awaitNone(() -> edges.connecting, "connect"));
        member.checkLatch();
    }

    /**
     * Ends the proxy's work at once, and does not block. The sockets stay open until {@link #close}, so that peers hear
     * the job's real failure before they see this rank go.
     */
    public void stop() {
        stopped = true;
        ProxyIdler shared = idler;
        if (shared != null) {
            shared.wake(0);
        }
    }

    /**
     * Delivers what the executor has filled, unless the job has failed, and releases everything. If nothing moves for
     * the timeout, it fails the member and returns. Call it after the executor's work has ended.
     */
    @Override
    public void close() {
        synchronized (this) {
            if (closing) {
                return;
            }
            closing = true;
        }
        all.forEach(ProxiedEdges::wake);
        all.forEach(edges -> awaitNone(() -> edges.unfinished, "close"));
        stop();
        boolean ended = thread == null || Threads.join(thread, STOP_LIMIT);
        List<FifoRelay> relays =
                all.stream().flatMap(edges -> Stream.of(edges.relays)).toList();
        if (ended && all.stream().allMatch(edges -> edges.awaitIdle(STOP_LIMIT))) {
            relays.forEach(relay -> closeQuietly(relay::close));
        } else {
            Log.warning("a transport of " + member + " did not return, so its memory stays allocated");
        }
        Optional.ofNullable(idler).ifPresent(Proxy::closeQuietly);
        relays.forEach(relay -> Sockets.close(relay.edge.socket()));
    }

    /** Waits until no edge is left. Fails the member if the caller is interrupted, or nothing moves for too long. */
    private void awaitNone(Supplier<@Nullable NetEdge> left, String verb) {
        long start = System.nanoTime();
        for (NetEdge edge; (edge = left.get()) != null && !hasStopped(); Backoff.PARK.idle(System.nanoTime() - start)) {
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

    private void run(ProxyIdler shared) {
        long lastLook = System.nanoTime();
        boolean look = true;
        try {
            for (shared.reset(); !hasStopped(); shared.reset()) {
                long now = System.nanoTime();
                long sleepNanos = LONGEST_SLEEP_NANOS;
                boolean allBusy = true;
                for (int i = 0; i < all.size(); i++) {
                    long nanos = all.get(i).serve(now, look);
                    sleepNanos = Math.min(sleepNanos, nanos);
                    allBusy &= nanos == 0;
                }
                // A sleep must follow a look, and is followed by one.
                boolean sleeps = sleepNanos > 0 && look;
                look = sleepNanos > 0 || (!allBusy && now - lastLook > LOOK_NANOS);
                if (look) {
                    lastLook = now;
                    shared.sleep(sleeps ? sleepNanos : 0);
                } else if (lastMoveNanos - now < 0) {
                    Backoff.HOST.idle(0);
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    boolean hasStopped() {
        return stopped || member.hasFailed();
    }

    boolean isClosing() {
        return closing;
    }

    /** Notes that an edge has moved, and returns the time. */
    long moved() {
        long now = System.nanoTime();
        lastMoveNanos = now;
        return now;
    }

    /** Fails the job for what has gone wrong on this rank, even on a full heap. */
    void fail(Throwable cause) {
        member.latch("the proxy", cause);
        stop();
    }

    /** Only an {@link IOException} is the other end's doing. */
    void fail(NetEdge edge, Exception cause) {
        int peer = peer(edge);
        if (cause instanceof IOException) {
            // A rank that has heard of another's loss closes its edges too, and is not to blame.
            member.hearFrom(peer);
            member.latch(blame(
                    peer,
                    "lost rank " + peer + " on " + edge + ": " + describe(cause) + ". See what rank " + peer
                            + " reports, and whether it is still running",
                    cause));
        } else {
            member.latch(blame(member.rank(), "cannot drive " + edge + ": " + cause, cause));
        }
        stop();
        wakeExecutor.run();
        try {
            // The other end may be waiting for a goodbye that will not come.
            edge.socket().shutdownOutput();
        } catch (IOException e) {
            cause.addSuppressed(e);
        }
    }

    private Failure blame(int culprit, String what, Throwable cause) {
        return new Failure(Reason.SYSTEM, List.of(culprit), "rank " + member.rank() + " " + what, cause);
    }

    private int peer(NetEdge edge) {
        return edge.from() == member.rank() ? edge.to() : edge.from();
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
