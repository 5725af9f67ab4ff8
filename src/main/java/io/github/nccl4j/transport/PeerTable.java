package io.github.nccl4j.transport;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.algorithm.Ring;
import io.github.nccl4j.algorithm.RingWork;
import io.github.nccl4j.algorithm.Transfers;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.topology.Topology;
import io.github.nccl4j.transport.proxy.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * All of one rank's connections: its two ends of the ring, and its edges to and from single peers. Two threads serve
 * them however many there are: the {@link PeerConnector}'s and, if an edge crosses a network, the {@link Proxy}'s. A lone
 * rank's two ends of the ring are those of an edge to itself, which no step uses.
 */
public final class PeerTable {
    static final String MUST_STAY = "A rank must stay until it has made its half of every message";

    /** The connector's own deadline comes first, and knows whom to blame. */
    private static final Duration PREPARE_GRACE = Duration.ofSeconds(10);

    private static final Backoff PREPARE_BACKOFF = new Backoff(0, 0, 10_000_000);

    /** What a rank needs in order to make its ends. {@code preferences} are by rank, and {@code environment} is for its network transports. */
    public record Terms(
            Mesh mesh,
            @Nullable Context device,
            Topology topology,
            List<TransportPreferences> preferences,
            Ring ring,
            Geometry geometry,
            Map<String, String> environment,
            boolean gpuDirect,
            Duration timeout) {

        public EdgePlan edge(int from, int to) {
            return EdgePlan.choose(topology, preferences, from, to);
        }

        boolean sharesProcessWith(int peer) {
            return topology.inOneProcess(mesh.rank(), peer);
        }
    }

    private final Terms terms;
    private final Member member;
    private final Doorbell doorbell = new Doorbell();
    private final Proxy proxy;
    private final PeerConnector connector;

    /** By peer, once it is made. Written under this object's monitor, which also guards the fields that change. */
    private final AtomicReferenceArray<@Nullable EdgePair> byPeer;

    private final Set<Integer> closedPeers = ConcurrentHashMap.newKeySet();
    private @Nullable EdgePair ringEnds;
    private IntConsumer onPeerClosed = _ -> {};
    private long lastCheckNanos = System.nanoTime();
    private boolean released;

    public PeerTable(Terms terms) {
        this.terms = terms;
        this.member = terms.mesh().member();
        this.proxy = new Proxy(member, terms.timeout(), doorbell::ring);
        this.connector = new PeerConnector(this, terms, proxy);
        this.byPeer = new AtomicReferenceArray<>(member.size());
    }

    /** Collective. The scope must last until every rank has returned. If this throws, fail the job and {@link #release}. */
    public void connectRing(Scope scope) {
        member.describeEdgesWith(
                other -> terms.edge(ring().previous(other), other) + " and " + terms.edge(other, ring().next(other)));
        connector.start(scope);
        EdgePair connection = connector.beginRing();
        ringEnds = connection;
        try {
            await(() -> connection.advance(proxy), "the edges of the ring");
            proxy.awaitConnected();
        } catch (CommunicationException | WaitException e) {
            throw member.latch("connecting the ring", e).toException();
        }
    }

    /** Returns when the edges that the call needs exist. It throws at the job's failure, and on an interrupt. */
    public void prepare(Call call) {
        if (RingWork.goesRound(call.kind())) {
            return;
        }
        int first = call.kind().isMessage() ? call.root() : 0;
        int last = call.kind().isMessage() ? call.root() : member.size() - 1;
        boolean missing = false;
        for (int peer = first; peer <= last; peer++) {
            if (lacks(call, peer)) {
                connector.want(peer);
                missing = true;
            }
        }
        for (int next = first; missing && next <= last; next++) {
            int peer = next;
            await(() -> !lacks(call, peer), "the edges to rank " + peer);
        }
    }

    private boolean lacks(Call call, int peer) {
        return Transfers.connects(call, member.rank(), peer) && byPeer.get(peer) == null;
    }

    private void await(BooleanSupplier done, String what) {
        Duration limit = Waits.capped(terms.timeout()).plus(PREPARE_GRACE);
        Waits.until(done, what, limit, PREPARE_BACKOFF, member);
    }

    /** Takes over a connection that is made, and returns true, unless the table has been released. */
    synchronized boolean add(int peer, EdgePair connection) {
        if (!released) {
            byPeer.set(peer, connection);
        }
        return !released;
    }

    /** Looks for peers that have closed, unless it did within the period. */
    synchronized void findClosedPeers(Duration period) {
        if (released || System.nanoTime() - lastCheckNanos < period.toNanos()) {
            return;
        }
        lastCheckNanos = System.nanoTime();
        for (int peer = 0; peer < byPeer.length(); peer++) {
            EdgePair connection = byPeer.get(peer);
            if (connection != null && !hasClosed(peer) && connection.senderHasClosed()) {
                closedPeers.add(peer);
                onPeerClosed.accept(peer);
            }
        }
    }

    /** Returns whether the peer has closed. If so, a later look at its message FIFOs shows all that it will ever do. */
    public boolean hasClosed(int peer) {
        return !closedPeers.isEmpty() && closedPeers.contains(peer);
    }

    /** Tells the listener of each peer for which {@link #hasClosed} comes true, until the table is released. */
    public synchronized void onPeerClosed(IntConsumer listener) {
        onPeerClosed = listener;
    }

    /** Explains an operation that waits for a peer which has closed. */
    public Failure abandonedBy(int peer, String operation) {
        return Failure.of(
                Reason.ABORTED,
                peer,
                "rank " + peer + " has closed its communicator, but rank " + member.rank() + " waits for it in "
                        + operation + ". " + MUST_STAY);
    }

    /** Returns this rank's ends of the ring. */
    public EdgePair ends() {
        return Objects.requireNonNull(ringEnds);
    }

    /** Returns the edges to and from a peer that a call has been {@linkplain #prepare prepared} for. */
    public EdgePair with(int peer) {
        return Objects.requireNonNull(byPeer.get(peer));
    }

    /** Returns what wakes this rank's executor when the proxy, or a peer in this process, has advanced a counter. */
    public Doorbell doorbell() {
        return doorbell;
    }

    public Duration timeout() {
        return terms.timeout();
    }

    public Mesh mesh() {
        return terms.mesh();
    }

    public Ring ring() {
        return terms.ring();
    }

    public Geometry geometry() {
        return terms.geometry();
    }

    /** Returns whether a rank is in another process, and so could outlive this one. */
    public boolean spansProcesses() {
        return IntStream.range(0, member.size()).anyMatch(peer -> !terms.sharesProcessWith(peer));
    }

    /** Delivers what the executor has sent, leaves the job and lets the memory go. The executor's work has ended. */
    public void release() {
        List<EdgePair> all;
        synchronized (this) {
            released = true;
            all = IntStream.range(0, byPeer.length())
                    .mapToObj(byPeer::get)
                    .filter(Objects::nonNull)
                    .toList();
        }
        if (member.hasFailed()) {
            // First, so that the failure has been passed on before a neighbour sees its edge end.
            mesh().close();
        } else {
            all.forEach(pair -> pair.out().sayGoodbye());
        }
        connector.close();
        proxy.close();
        all.forEach(EdgePair::release);
        if (ringEnds != null) {
            ringEnds.release();
        }
        mesh().close();
    }
}
