package io.github.nccl4j.executor.host;

import io.github.nccl4j.transport.EdgeEnd;
import io.github.nccl4j.transport.EdgePair;
import io.github.nccl4j.transport.proxy.Proxy;
import java.util.Map;
import java.util.Objects;

/** A channel's two ends. With one rank they are the same FIFO, and no step uses it. */
record HostChannel(FifoEnd send, FifoEnd recv) {
    /** Tells the proxy of free slots only now and then, since it polls its sockets each time. */
    private static final class Batched implements Runnable {
        private final Proxy proxy;
        private final int period;
        private int steps;

        Batched(Proxy proxy, int period) {
            this.proxy = proxy;
            this.period = period;
        }

        @Override
        public void run() {
            if (++steps == period) {
                steps = 0;
                proxy.assist();
            }
        }
    }

    /** {@code doorbells} has those of this process's ranks. */
    static HostChannel of(EdgePair duplex, int channel, Map<Integer, Doorbell> doorbells) {
        return new HostChannel(
                end(true, duplex, duplex.out(), channel, doorbells),
                end(false, duplex, duplex.in(), channel, doorbells));
    }

    private static FifoEnd end(
            boolean sender, EdgePair duplex, EdgeEnd end, int channel, Map<Integer, Doorbell> doorbells) {
        Proxy proxy = duplex.proxy();
        Runnable tellPeer = () -> {}; // another process just has to look
        if (end.edge().isNetwork() && proxy != null) {
            tellPeer = sender
                    ? proxy::assist
                    : new Batched(proxy, duplex.layout().geometry().slotCount() / 2);
        } else if (end.edge().sameProcess()) {
            tellPeer = Objects.requireNonNull(doorbells.get(end.peer()))::ring;
        }
        return new FifoEnd(sender, end.link(), duplex.layout(), channel, end.peer(), tellPeer);
    }
}
