package io.github.nccl4j.transport;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.transport.proxy.NetEdge;
import io.github.nccl4j.transport.proxy.ProxiedEdges;
import io.github.nccl4j.transport.proxy.Proxy;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An entry of the {@link PeerTable}: an edge out and an edge in, from their set-up to their release. For the ring they
 * join this rank to its two neighbours, and for messages to one peer.
 */
public final class EdgePair {
    private final Scope offers;
    private final EdgeEnd out;
    private final EdgeEnd in;

    /** Those of the two that cross a network, if either does. */
    private @Nullable ProxiedEdges proxied;

    /** {@code offers} is the scope of both ends' allocators. */
    EdgePair(Scope offers, EdgeEnd out, EdgeEnd in) {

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
                .filter(end -> end.edge().isNetwork())
                .map(EdgeEnd::toNetEdge)
                .toList();
        proxied = netEdges.isEmpty() ? null : proxy.add(netEdges);
        offers.close();
        return true;
    }

    public EdgeEnd out() {
        return out;
    }

    public EdgeEnd in() {
        return in;
    }

    public Geometry geometry() {
        return out.link().geometry();
    }

    public boolean isProxied() {
        return proxied != null;
    }

    /** Does a round of the proxy's work for these edges, as {@link ProxiedEdges#assist} does. */
    public boolean assistProxy() {
        return proxied != null && proxied.assist();
    }

    /** Tells the proxy to expect steps. */
    public void wakeProxy() {
        if (proxied != null) {
            proxied.wake();
        }
    }

    /** Returns whether the sender of the edge in has closed, and all its steps are in the FIFO. Ask no more once it has. */
    boolean senderHasClosed() {
        return (proxied != null && in.edge().isNetwork()) ? proxied.hasReceivedAll() : in.hearsGoodbye();
    }

    void release() {
        offers.close();
        out.release();
        in.release();
    }
}
