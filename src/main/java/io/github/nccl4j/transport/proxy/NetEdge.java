package io.github.nccl4j.transport.proxy;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.transport.fifo.FifoMemory;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/**
 * One rank's end of an edge that crosses a network.
 *
 * @param socket connected to the other end, and used for nothing else
 * @param link this rank's own FIFOs, in host memory and still unused. The executor takes one end, and the proxy the other.
 * @param deviceSlots for GPUDirect RDMA, device memory that takes the place of the link's slots. Each channel's start at
 *     {@link #deviceSlotsOffset}. Counters and infos stay in the link.
 */
public record NetEdge(
        int from,
        int to,
        NetTransport transport,
        SocketChannel socket,
        Geometry geometry,
        FifoMemory link,
        @Nullable Allocation deviceSlots) {
    public NetEdge(int from, int to, NetTransport transport, SocketChannel socket, Geometry geometry, FifoMemory link) {
        this(from, to, transport, socket, geometry, link, null);
    }

    /** Given the number of channels, this is the size that the device slots need. */
    public static long deviceSlotsOffset(Geometry geometry, int channel) {
        return (long) channel * geometry.slotCount() * geometry.slotBytes();
    }

    @Override
    public String toString() {
        return "the " + transport.name() + " edge from rank " + from + " to rank " + to;
    }
}
