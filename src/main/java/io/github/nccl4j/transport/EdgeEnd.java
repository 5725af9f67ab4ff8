package io.github.nccl4j.transport;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.mesh.DataPort;
import io.github.nccl4j.control.mesh.TypedGather;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.CudaException;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.transport.fifo.FifoMemory;
import io.github.nccl4j.transport.proxy.NetEdge;
import io.github.nccl4j.wire.Encoder;
import io.github.nccl4j.wire.Sockets;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One rank's end of an edge, from its set-up to its release. The ends meet, swap offers of memory, and tell each other
 * that they have opened them. No step waits for the other end, and errors are thrown but not latched.
 */
public final class EdgeEnd {
    private final EdgeAllocator allocator;
    private final EdgePlan edge;
    private final Member member;
    private final Deadline deadline;
    private final DataPort.@Nullable PendingSocket pending;

    // Each is set by one step, in this order.
    private @Nullable SocketChannel socket;
    private @Nullable PairHandshake handshake;
    private EdgeAllocator.@Nullable Offered offered;
    private @Nullable FifoMemory link;
    private boolean done;

    /** Whether the proxy or a {@link PeerMemoryLease} has the socket, and will close it. */
    private boolean handedOver;

    /** The ends meet on a socket that is pending, or else through the handshake. */
    EdgeEnd(EdgeAllocator allocator, DataPort.@Nullable PendingSocket pending, @Nullable PairHandshake handshake) {
        this.allocator = allocator;
        this.edge = allocator.edge();
        this.member = allocator.terms().mesh().member();
        this.deadline = Deadline.after(allocator.terms().timeout());
        this.pending = pending;
        this.handshake = handshake;
    }

    /** Takes the steps that are due, and returns whether the end is made. */
    boolean advance() {
        // Read first, since this thread may be stopped after it has looked.
        boolean late = deadline.hasPassed();
        try {
            done = done || takeSteps();
        } catch (IOException e) {
            member.hearFrom(peer());
            throw blamePeer(Reason.ABORTED, "it has closed its communicator or died. " + PeerTable.MUST_STAY, e);
        } catch (CudaException e) {
            throw new Nccl4jException("cannot set up " + edge + ": " + e.getMessage(), e);
        }
        if (late && !done) {
            throw blamePeer(
                    Reason.TIMEOUT,
                    "it did not answer within " + deadline + ". If that rank is only slow, raise Config's timeout",
                    null);
        }
        return done;
    }

    private boolean takeSteps() throws IOException {
        if (handshake == null) {
            socket = Objects.requireNonNull(pending).poll();
            if (socket == null) {
                return false;
            }
            handshake = new PairHandshake.OverSocket(socket);
        }
        if (offered == null) {
            Encoder offer = new Encoder();
            offered = allocate(offer);
            handshake.say(offer.toBytes());
        }
        if (link == null) {
            byte[] theirs = handshake.poll();
            if (theirs == null) {
                return false;
            }
            link = open(offered, theirs);
            link.retain();
            handshake.say(new byte[0]);
        }
        return handshake.poll() != null;
    }

    private EdgeAllocator.Offered allocate(Encoder offer) {
        if (edge.isNetwork()) {
            return allocator.overNetwork();
        }
        if (socket == null) {
            return allocator.inProcess(offer);
        }
        if (!edge.isOnDevice()) {
            return allocator.throughSharedMemory(offer);
        }
        EdgeAllocator.Offered leased = allocator.throughIpc(offer, socket);
        handedOver = true;
        return leased;
    }

    /** A peer's memory goes when it fails or dies, and then that is the error. */
    private FifoMemory open(EdgeAllocator.Offered ours, byte[] theirs) throws IOException {
        try {
            return TypedGather.read(theirs, ours::open);
        } catch (RuntimeException e) {
            if (member.hearFrom(peer())) {
                throw new IOException(e);
            }
            member.checkLatch();
            Objects.requireNonNull(handshake).poll();
            throw e;
        }
    }

    private CommunicationException blamePeer(Reason reason, String why, @Nullable Throwable cause) {
        String message = "rank " + member.rank() + " cannot connect to rank " + peer() + " for " + edge;
        return new Failure(reason, List.of(peer()), message + ": " + why, cause).toException();
    }

    public EdgePlan edge() {
        return edge;
    }

    public int peer() {
        return allocator.peer();
    }

    public FifoMemory link() {
        return Objects.requireNonNull(link);
    }

    /** Returns the doorbell of a peer in this process that shares the edge's memory. */
    public @Nullable Doorbell peerDoorbell() {
        return handshake instanceof PairHandshake.InProcess local
                ? local.peer().table.doorbell()
                : null;
    }

    /** Returns what the proxy needs to serve the end, whose socket is then the proxy's. */
    NetEdge toNetEdge() {
        NetTransport transport =
                NetTransports.named(edge.transport(), allocator.terms().environment());
        handedOver = true;
        return new NetEdge(edge.from(), edge.to(), transport, Objects.requireNonNull(socket), link());
    }

    /** Says that no more steps will come. A network transport has its own way to. */
    void sayGoodbye() {
        try {
            if (!edge.isNetwork()) {
                Objects.requireNonNull(handshake).say(new byte[0]);
            }
        } catch (IOException receiverIsGone) {
            // It needs no goodbye.
        }
    }

    /** Returns whether the other end has said goodbye, or is gone. */
    boolean hearsGoodbye() {
        try {
            return Objects.requireNonNull(handshake).poll() != null;
        } catch (IOException gone) {
            member.hearFrom(peer()); // a death or a failure is the better story
            return true;
        }
    }

    /** Lets go of the end, however far it has come. */
    void release() {
        if (pending != null) {
            pending.cancel();
        }
        if (socket != null && !handedOver) {
            Sockets.close(socket);
        }
        if (link != null) {
            link.release();
        }
    }
}
