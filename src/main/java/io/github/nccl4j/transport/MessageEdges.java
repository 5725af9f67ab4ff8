package io.github.nccl4j.transport;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.algorithm.Transfers;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.mesh.TypedGather;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.transport.EdgePair.Offers;
import io.github.nccl4j.transport.fifo.FifoLayout;
import java.nio.channels.SocketChannel;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.IntToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * One rank's edges to and from single peers, which are made when either rank first needs them. Each side does its part on
 * a thread of its own, so the rank that needs them waits for the peer's process, never for a call of the peer's.
 */
public final class MessageEdges {
    private static final String PARLEY = "pair";
    private static final String EDGES = "pair edge";

    /** Each costs a FIFO for every peer. Not measured between GPUs. */
    private static final int CHANNELS_ON_DEVICE = 8;

    private static final int CHANNELS_THROUGH_HOST = 2;

    private final PeerTable.Request request;
    private final Member member;
    private final Runnable wakeExecutor;
    private final AtomicReferenceArray<@Nullable EdgePair> made;
    private final Map<Integer, MessageEdges> inProcess = new ConcurrentHashMap<>();
    private final Map<Integer, Queue<byte[]>> mail = new ConcurrentHashMap<>();

    /** The thread that makes or has made each peer's edges. Guarded by this. */
    private final Map<Integer, Thread> makers = new HashMap<>();

    private volatile boolean closed;

    MessageEdges(PeerTable.Request request, Runnable wakeExecutor) {
        this.request = request;
        this.member = request.mesh().member();
        this.wakeExecutor = wakeExecutor;
        this.made = new AtomicReferenceArray<>(member.size());
    }

    /** Starts to answer peers. {@code tokens} gives each rank's {@link InProcessObjects} token for its own pairs. */
    void listen(IntToLongFunction tokens) {
        for (int peer = 0; peer < member.size(); peer++) {
            if (request.sharesProcessWith(peer)) {
                inProcess.put(peer, InProcessObjects.take(tokens.applyAsLong(peer), MessageEdges.class));
            }
        }
        request.mesh().onConnect(PARLEY, this::start);
    }

    /** Returns the ranks in this process, this one included. */
    public Set<Integer> ranksInProcess() {
        return Set.copyOf(inProcess.keySet());
    }

    void connect(Call call) {
        int first = call.kind().isMessage() ? call.root() : 0;
        int last = call.kind().isMessage() ? call.root() : member.size() - 1;
        boolean missing = false;
        for (int peer = first; peer <= last; peer++) {
            if (Transfers.connects(call, member.rank(), peer) && made.get(peer) == null) {
                start(peer);
                missing = true;
            }
        }
        for (int peer = first; missing && peer <= last; peer++) {
            if (Transfers.connects(call, member.rank(), peer)) {
                await(peer);
            }
        }
    }

    /** Needs no limit of its own, since each of the maker's waits has one and then fails the job. */
    private void await(int peer) {
        Waits.until(
                () -> {
                    member.checkLatch();
                    return made.get(peer) != null;
                },
                "the edges to rank " + peer,
                ChronoUnit.FOREVER.getDuration(),
                Backoff.PARK);
    }

    /** Returns the edges to and from a peer that a call has been {@linkplain PeerTable#prepare prepared} for. */
    public EdgePair with(int peer) {
        return Objects.requireNonNull(made.get(peer));
    }

    private synchronized void start(int peer) {
        if (!closed) {
            makers.computeIfAbsent(
                    peer,
                    _ -> Thread.ofPlatform()
                            .daemon()
                            .name("nccl4j-pair-" + member.rank() + "-" + peer)
                            .start(() -> make(peer)));
        }
    }

    private void make(int peer) {
        try (Scope scope = new Scope()) {
            PairHandshake parley = meet(peer, scope);
            EdgePair duplex = EdgePair.connect(
                    request,
                    wanted(peer),
                    ours -> {
                        Offers theirs =
                                TypedGather.read(swap(parley, peer, ours.write().toBytes()), Offers::read);
                        return _ -> theirs;
                    },
                    wakeExecutor,
                    scope);
            try {
                // What was offered must last until the peer has opened it.
                swap(parley, peer, new byte[0]);
            } catch (RuntimeException e) {
                fail(peer, e);
                duplex.release();
                return;
            }
            if (!keep(peer, duplex)) {
                duplex.release();
            }
        } catch (RuntimeException | LinkageError e) {
            fail(peer, e);
        }
    }

    private synchronized boolean keep(int peer, EdgePair duplex) {
        if (!closed) {
            made.set(peer, duplex);
        }
        return !closed;
    }

    private void fail(int peer, Throwable cause) {
        // A rank that has closed needs no edges, and its peer reports that.
        if (!closed) {
            member.hearFrom(peer);
            member.latch(new Failure(
                    cause instanceof WaitException ? Reason.TIMEOUT : Reason.SYSTEM,
                    List.of(peer),
                    "rank " + member.rank() + " cannot connect to rank " + peer + ": " + cause.getMessage(),
                    cause));
        }
    }

    private EdgePair.Wanted wanted(int peer) {
        EdgePlan outgoing = request.edge(member.rank(), peer);
        EdgePlan incoming = request.edge(peer, member.rank());
        Geometry ring = request.geometry();
        int most = outgoing.isOnDevice() && incoming.isOnDevice() ? CHANNELS_ON_DEVICE : CHANNELS_THROUGH_HOST;
        int channels = request.device() == null ? 1 : Math.min(ring.channels(), most);
        return new EdgePair.Wanted(
                outgoing, incoming, new FifoLayout(ring.withChannels(channels).withLowLatencyBytes(0)), EDGES);
    }

    /** Gets the peer to start its own maker. */
    private PairHandshake meet(int peer, Scope scope) {
        MessageEdges other = inProcess.get(peer);
        if (other != null) {
            other.start(member.rank());
            return new PairHandshake.InProcess(other.mailFrom(member.rank()), mailFrom(peer));
        }
        SocketChannel out = request.mesh().connect(peer, PARLEY);
        scope.onClose(() -> EdgeAllocator.close(out));
        SocketChannel in = request.mesh().accept(peer, PARLEY);
        scope.onClose(() -> EdgeAllocator.close(in));
        return new PairHandshake.OverSockets(out, in);
    }

    private Queue<byte[]> mailFrom(int peer) {
        return mail.computeIfAbsent(peer, _ -> new ConcurrentLinkedQueue<>());
    }

    private byte[] swap(PairHandshake parley, int peer, byte[] ours) {
        parley.say(ours);
        MessageEdges other = inProcess.get(peer);
        AtomicReference<byte @Nullable []> theirs = new AtomicReference<>();
        Waits.until(
                () -> {
                    member.checkLatch();
                    // Read first: a peer that answers and then closes has still answered.
                    boolean gone = closed || (other != null && other.closed);
                    theirs.set(parley.poll());
                    if (theirs.get() == null && gone) {
                        throw new Nccl4jException("it has closed its communicator; a rank must stay until it has made"
                                + " its half of every message");
                    }
                    return theirs.get() != null;
                },
                "its answer",
                request.timeout(),
                Backoff.PARK);
        return Objects.requireNonNull(theirs.get());
    }

    /** Delivers what the executor has sent, and lets the memory go. A maker that is still at work cleans up after itself. */
    void release() {
        List<EdgePair> all = new ArrayList<>();
        synchronized (this) {
            closed = true;
            makers.keySet().stream().map(made::get).filter(Objects::nonNull).forEach(all::add);
        }
        all.forEach(EdgePair::release);
    }
}
