package io.github.nccl4j.transport;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.mesh.DataPort;
import io.github.nccl4j.control.mesh.TypedGather;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Threads;
import io.github.nccl4j.transport.fifo.FifoLayout;
import io.github.nccl4j.transport.proxy.Proxy;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Makes one rank's connections. Those for messages are made when either rank first needs them, by one thread on each
 * side, so a rank waits for the peer's process and never for a call of the peer's. The thread takes all set-ups side by
 * side, and afterwards looks out for peers that close.
 */
final class PeerConnector {
    private static final String RING = "ring";
    private static final String MESSAGES = "messages";

    /** Each costs a FIFO for every peer. Not measured between GPUs. */
    private static final int CHANNELS_ON_DEVICE = 8;

    private static final int CHANNELS_THROUGH_HOST = 2;

    private static final Duration CLOSE_CHECK_PERIOD = Duration.ofMillis(250);

    /** A peer in another process cannot wake the thread. */
    private static final Backoff SETUP_BACKOFF = new Backoff(0, 0, 10_000_000);

    private static final Duration STOP_LIMIT = Duration.ofSeconds(1);

    private record Mailbox(String purpose, int peer, boolean sends) {}

    final PeerTable table;
    private final PeerTable.Terms terms;
    private final Member member;
    private final Proxy proxy;
    private final Map<Integer, PeerConnector> inProcess = new ConcurrentHashMap<>();
    private final Map<Mailbox, Queue<byte[]>> mailboxes = new ConcurrentHashMap<>();
    private final Set<Integer> wanted = ConcurrentHashMap.newKeySet();
    private final Queue<Integer> toStart = new ConcurrentLinkedQueue<>();

    /** The set-ups under way, by peer. Only the thread uses it. */
    private final Map<Integer, EdgePair> unfinished = new LinkedHashMap<>();

    private volatile @Nullable DataPort port;
    private volatile @Nullable Thread thread;
    private volatile boolean closed;

    PeerConnector(PeerTable table, PeerTable.Terms terms, Proxy proxy) {
        this.table = table;
        this.terms = terms;
        this.member = terms.mesh().member();
        this.proxy = proxy;
    }

    /** Collective. Finds the other ranks of this process, and starts to answer all peers. */
    void start(Scope scope) {
        List<Long> tokens =
                TypedGather.all(terms.mesh(), new Encoder().int64(InProcessObjects.offer(this, scope)), Decoder::int64);
        for (int peer = 0; peer < member.size(); peer++) {
            if (terms.sharesProcessWith(peer)) {
                inProcess.put(peer, InProcessObjects.take(tokens.get(peer), PeerConnector.class));
            }
        }
        if (table.spansProcesses()) {
            port().onConnect(MESSAGES, this::want);
        }
        if (member.size() > 1) {
            thread = Threads.start("connector-" + member.rank(), this::run, this::fail);
        }
    }

    /** Begins the ring's connection, which the caller must advance. */
    EdgePair beginRing() {
        int rank = member.rank();
        return begin(
                RING,
                terms.edge(rank, terms.ring().next(rank)),
                terms.edge(terms.ring().previous(rank), rank),
                terms.geometry());
    }

    /** Has the thread make the connection for messages with this peer, unless it has been asked to before. */
    void want(int peer) {
        if (wanted.add(peer)) {
            toStart.add(peer);
            wake();
        }
    }

    void wake() {
        LockSupport.unpark(thread);
    }

    private void run() {
        long lastStart = System.nanoTime();
        while (!closed && !member.hasFailed()) {
            for (Integer peer; (peer = toStart.poll()) != null; lastStart = System.nanoTime()) {
                unfinished.put(peer, beginMessages(peer));
            }
            if (unfinished.isEmpty()) {
                Threads.sleep(CLOSE_CHECK_PERIOD);
            } else if (!unfinished.entrySet().removeIf(this::advance)) {
                SETUP_BACKOFF.idle(System.nanoTime() - lastStart);
            }
            table.findClosedPeers(CLOSE_CHECK_PERIOD);
        }
        abandonAll();
    }

    private boolean advance(Map.Entry<Integer, EdgePair> setup) {
        boolean made = setup.getValue().advance(proxy);
        if (made && !table.add(setup.getKey(), setup.getValue())) {
            setup.getValue().release();
        }
        return made;
    }

    private void fail(Throwable cause) {
        // A rank that has closed needs no edges, and its peer reports that.
        if (!closed) {
            member.latch("connecting to a peer", cause);
        }
        abandonAll();
    }

    private void abandonAll() {
        while (!unfinished.isEmpty()) {
            unfinished.remove(unfinished.keySet().iterator().next()).release();
        }
    }

    private EdgePair beginMessages(int peer) {
        PeerConnector neighbour = inProcess.get(peer);
        if (neighbour != null) {
            neighbour.want(member.rank()); // a rank in another process learns of it from the call to its port
        }
        EdgePlan out = terms.edge(member.rank(), peer);
        EdgePlan in = terms.edge(peer, member.rank());
        Geometry ring = terms.geometry();
        int most = out.isOnDevice() && in.isOnDevice() ? CHANNELS_ON_DEVICE : CHANNELS_THROUGH_HOST;
        int channels = terms.device() == null ? 1 : Math.min(ring.channels(), most);
        return begin(MESSAGES, out, in, ring.withChannels(channels).withLowLatencyBytes(0));
    }

    private EdgePair begin(String purpose, EdgePlan out, EdgePlan in, Geometry geometry) {
        FifoLayout layout = new FifoLayout(geometry);
        Scope offers = new Scope();
        return new EdgePair(
                offers,
                begin(purpose, new EdgeAllocator(terms, out, true, layout, offers)),
                begin(purpose, new EdgeAllocator(terms, in, false, layout, offers)));
    }

    private EdgeEnd begin(String purpose, EdgeAllocator end) {
        int peer = end.peer();
        PeerConnector other = inProcess.get(peer);
        if (other == null || end.edge().isNetwork()) {
            return new EdgeEnd(end, end.sends() ? port().connect(peer, purpose) : port().accept(peer, purpose), null);
        }
        return new EdgeEnd(
                end,
                null,
                new PairHandshake.InProcess(
                        other.mailbox(purpose, member.rank(), !end.sends()),
                        mailbox(purpose, peer, end.sends()),
                        other));
    }

    private Queue<byte[]> mailbox(String purpose, int peer, boolean sends) {
        return mailboxes.computeIfAbsent(new Mailbox(purpose, peer, sends), _ -> new ConcurrentLinkedQueue<>());
    }

    /** Ranks of one process open a port only if they need one. */
    private DataPort port() {
        DataPort opened = terms.mesh().dataPort();
        port = opened;
        return opened;
    }

    boolean isClosed() {
        return closed;
    }

    /** Turns all further peers away. A thread that is held up in the driver cleans up after itself. */
    void close() {
        closed = true;
        Optional.ofNullable(port).ifPresent(DataPort::close);
        wake();
        Thread running = thread;
        // The thread itself may be the one that frees a closed rank, when it allocates on that rank's GPU.
        if (running != null && !running.equals(Thread.currentThread())) {
            Threads.join(running, STOP_LIMIT);
        }
    }
}
