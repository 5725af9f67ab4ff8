package io.github.nccl4j.engine.ring.host;

import io.github.nccl4j.engine.ring.proxy.Proxy;
import io.github.nccl4j.engine.ring.transport.Duplex;
import io.github.nccl4j.engine.ring.transport.End;
import java.util.Map;
import java.util.Objects;

/** A channel's two ends. With one rank they are the same FIFO, and no step uses it. */
record Channel(FifoEnd send, FifoEnd recv) {
    /** {@code doorbells} has those of this process's ranks. */
    static Channel of(Duplex duplex, int channel, Map<Integer, Doorbell> doorbells) {
        return new Channel(
                end(true, duplex, duplex.out(), channel, doorbells),
                end(false, duplex, duplex.in(), channel, doorbells));
    }

    private static FifoEnd end(boolean sender, Duplex duplex, End end, int channel, Map<Integer, Doorbell> doorbells) {
        Proxy proxy = duplex.proxy();
        Runnable tellPeer = () -> {}; // another process just has to look
        if (end.edge().isNetwork() && proxy != null) {
            tellPeer = proxy::assist;
        } else if (end.edge().sameProcess()) {
            tellPeer = Objects.requireNonNull(doorbells.get(end.peer()))::ring;
        }
        return new FifoEnd(sender, end.link(), duplex.layout(), channel, end.peer(), tellPeer);
    }
}
