package io.github.nccl4j.transport;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.mesh.TypedGather;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.CudaException;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.transport.fifo.FifoLayout;
import io.github.nccl4j.transport.proxy.NetEdge;
import io.github.nccl4j.transport.proxy.Proxy;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import java.net.ProtocolException;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One rank's ends of an edge out and an edge in, and the proxy if either needs one. */
public record EdgePair(
        FifoLayout layout,
        EdgeEnd out,
        EdgeEnd in,
        @Nullable Proxy proxy) {
    /** The two edges, and the name of their sockets. */
    record Wanted(EdgePlan outgoing, EdgePlan incoming, FifoLayout layout, String purpose) {}

    /** What a rank tells the other ends of its two edges. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    record Offers(byte[] asSender, byte[] asReceiver) {
        Encoder write() {
            return new Encoder().bytes(asSender).bytes(asReceiver);
        }

        static Offers read(Decoder in) throws ProtocolException {
            return new Offers(in.bytes(), in.bytes());
        }
    }

    /**
     * The scope must last until the other ends have returned from this too.
     *
     * @param swap takes this rank's offers, and returns those of the other ends by rank
     */
    static EdgePair connect(
            PeerTable.Request request,
            Wanted wanted,
            Function<Offers, IntFunction<Offers>> swap,
            Runnable wakeExecutor,
            Scope scope) {
        Member member = request.mesh().member();
        EdgePlan outgoing = wanted.outgoing();
        EdgePlan incoming = wanted.incoming();
        EdgeAllocator ports = new EdgeAllocator(request, wanted, scope);
        Encoder asSender = new Encoder();
        Encoder asReceiver = new Encoder();
        EdgeAllocator.Port sending = on(outgoing, () -> ports.offer(outgoing, true, asSender));
        EdgeAllocator.Port receiving = on(incoming, () -> ports.offer(incoming, false, asReceiver));
        IntFunction<Offers> offers = swap.apply(new Offers(asSender.toBytes(), asReceiver.toBytes()));
        EdgeEnd out = open(
                member,
                outgoing,
                outgoing.to(),
                sending,
                offers.apply(outgoing.to()).asReceiver());
        EdgeEnd in = open(
                member,
                incoming,
                incoming.from(),
                receiving,
                offers.apply(incoming.from()).asSender());
        List<NetEdge> netEdges = ports.takeNetEdges();
        Proxy proxy = netEdges.isEmpty() ? null : Proxy.start(member, netEdges, request.timeout(), wakeExecutor);
        out.retain();
        in.retain();
        return new EdgePair(wanted.layout(), out, in, proxy);
    }

    /** A peer's memory goes when it fails or dies, and then that is the error. */
    private static EdgeEnd open(Member member, EdgePlan edge, int peer, EdgeAllocator.Port port, byte[] offer) {
        try {
            return on(edge, () -> TypedGather.read(offer, port::open));
        } catch (RuntimeException e) {
            if (member.hearFrom(peer)) {
                throw member.fail(new Failure(
                        Reason.ABORTED, List.of(peer), "rank " + peer + " was lost while " + edge + " was set up", e));
            }
            member.checkLatch();
            throw e;
        }
    }

    /** Names the edge in an error of the driver's, which cannot know it. */
    private static <T> T on(EdgePlan edge, Supplier<T> step) {
        try {
            return step.get();
        } catch (CudaException e) {
            throw new Nccl4jException("cannot set up " + edge + ": " + e.getMessage(), e);
        }
    }

    /** Tells the proxy to expect steps. */
    public void wakeProxy() {
        if (proxy != null) {
            proxy.wake();
        }
    }

    /** Delivers what the executor has sent, and lets the memory go. The executor's work has ended. */
    void release() {
        if (proxy != null) {
            proxy.close();
        }
        out.release();
        in.release();
    }
}
