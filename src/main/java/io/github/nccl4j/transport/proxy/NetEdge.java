package io.github.nccl4j.transport.proxy;

import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.transport.fifo.FifoMemory;
import java.nio.channels.SocketChannel;

/**
 * One rank's end of an edge that crosses a network.
 *
 * @param socket connected to the other end, and used for nothing else
 * @param link this rank's own FIFOs, in host memory and still unused. The executor takes one end, and the proxy the other.
 */
public record NetEdge(int from, int to, NetTransport transport, SocketChannel socket, FifoMemory link) {

    @Override
    public String toString() {
        return "the " + transport.name() + " edge from rank " + from + " to rank " + to;
    }
}
