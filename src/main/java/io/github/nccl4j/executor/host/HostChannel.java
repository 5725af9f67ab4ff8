package io.github.nccl4j.executor.host;

import io.github.nccl4j.transport.EdgeEnd;
import io.github.nccl4j.transport.EdgePair;
import io.github.nccl4j.transport.proxy.ProxiedEdges;
import java.util.Map;
import java.util.Objects;

/** A channel's two ends. With one rank they are the same FIFO, and no step uses it. */
record HostChannel(FifoEnd send, FifoEnd recv) {
    /** Tells the proxy of free slots only now and then, since it polls its sockets each time. */
    private static final class Batched implements Runnable {
        private final ProxiedEdges proxied;
        private final int period;
        private int steps;

        Batched(ProxiedEdges proxied, int period) {
            this.proxied = proxied;
            this.period = period;
        }

        @Override
        public void run() {
            if (++steps == period) {
                steps = 0;
                proxied.assist();
            }
        }
    }

    /** {@code doorbells} has those of this process's ranks. */
    static HostChannel of(EdgePair pair, int channel, Map<Integer, Doorbell> doorbells) {
        return new HostChannel(
                end(true, pair, pair.out(), channel, doorbells), end(false, pair, pair.in(), channel, doorbells));
    }

    private static FifoEnd end(
            boolean sender, EdgePair pair, EdgeEnd end, int channel, Map<Integer, Doorbell> doorbells) {
        ProxiedEdges proxied = pair.proxied();
        Runnable tellPeer = () -> {}; // another process just has to look
        if (end.edge().isNetwork() && proxied != null) {
            tellPeer = sender
                    ? proxied::assist
                    : new Batched(proxied, pair.layout().geometry().slotCount() / 2);
        } else if (end.edge().sameProcess()) {
            tellPeer = Objects.requireNonNull(doorbells.get(end.peer()))::ring;
        }
        return new FifoEnd(sender, end.link(), pair.layout(), channel, end.peer(), tellPeer);
    }
}
