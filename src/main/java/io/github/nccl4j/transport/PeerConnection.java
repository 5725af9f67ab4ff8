package io.github.nccl4j.transport;

import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.transport.fifo.FifoLayout;
import io.github.nccl4j.transport.proxy.NetEdge;
import io.github.nccl4j.transport.proxy.Proxy;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An entry of the {@link PeerTable}: an edge out and an edge in, from their set-up to their release. For the ring they
 * join this rank to its two neighbours, and for messages to one peer.
 */
final class PeerConnection {
    private final FifoLayout layout;
    private final Scope offers;
    private final EdgeSetup out;
    private final EdgeSetup in;
    private @Nullable EdgePair pair;

    /** {@code offers} is the scope of both ends' allocators. */
    PeerConnection(FifoLayout layout, Scope offers, EdgeSetup out, EdgeSetup in) {
        this.layout = layout;
        this.offers = offers;
        this.out = out;
        this.in = in;
    }

    /** Takes the steps of the set-up that are due, and returns whether it is over. Never waits for a peer. */
    boolean advance(Proxy proxy) {
        boolean outMade = out.advance();
        if (!in.advance() || !outMade) {
            return false;
        }
        List<NetEdge> netEdges = Stream.of(out, in)
                .filter(setup -> setup.end().edge().isNetwork())
                .map(EdgeSetup::toNetEdge)
                .toList();
        pair = new EdgePair(layout, out.end(), in.end(), netEdges.isEmpty() ? null : proxy.add(netEdges));
        offers.close();
        return true;
    }

    EdgePair pair() {
        return Objects.requireNonNull(pair);
    }

    void sayGoodbye() {
        out.sayGoodbye();
    }

    /** Returns whether the sender of the edge in has closed, and all its steps are in the FIFO. Ask no more once it has. */
    boolean senderHasClosed() {
        return in.end().edge().isNetwork()
                ? Objects.requireNonNull(pair().proxied()).hasReceivedAll()
                : in.hearsGoodbye();
    }

    void release() {
        offers.close();
        out.release();
        in.release();
    }
}
