package io.github.nccl4j.transport;

import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Driver;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.DeviceMemory;
import io.github.nccl4j.memory.HostMemory;
import io.github.nccl4j.memory.IpcMemory;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.memory.SharedMemory;
import io.github.nccl4j.text.Log;
import io.github.nccl4j.transport.fifo.FifoLayout;
import io.github.nccl4j.transport.fifo.FifoMemory;
import io.github.nccl4j.transport.proxy.NetEdge;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Gives one rank's ends of edges their memory. Each end makes the part that it polls and offers it to the other. Over a
 * network each end has both parts to itself, and a proxy plays the other end.
 */
final class EdgeAllocator {
    /** An end that has made its offer, and waits for the other's. */
    interface Port {
        EdgeEnd open(Decoder theirs) throws ProtocolException;
    }

    private final Mesh mesh;
    private final @Nullable Context device;
    private final FifoLayout layout;
    private final String purpose;
    private final Map<String, String> environment;
    private final boolean gpuDirect;
    private final Scope scope;
    private final List<NetEdge> netEdges = new ArrayList<>();

    EdgeAllocator(PeerTable.Request request, EdgePair.Wanted wanted, Scope scope) {
        this.mesh = request.mesh();
        this.device = request.device();
        this.layout = wanted.layout();
        this.purpose = wanted.purpose();
        this.environment = request.environment();
        this.gpuDirect = request.gpuDirect();
        this.scope = scope;
        scope.onClose(() -> netEdges.forEach(edge -> close(edge.socket())));
    }

    /** Makes this rank's end. A rank must make its sending end first, as only the receiving one waits for a connection. */
    Port offer(EdgePlan edge, boolean sends, Encoder offer) {
        Side side = new Side(edge, sends);
        if (edge.isNetwork()) {
            return overNetwork(side);
        }
        if (edge.sameProcess()) {
            return inProcess(side, offer);
        }
        return edge.isOnDevice() ? throughIpc(side, offer) : throughSharedMemory(side, offer);
    }

    /** Returns the ends that need a proxy, which takes over their sockets. */
    List<NetEdge> takeNetEdges() {
        List<NetEdge> taken = List.copyOf(netEdges);
        netEdges.clear();
        return taken;
    }

    private record Side(EdgePlan edge, boolean sends) {
        int peer() {
            return sends ? edge.to() : edge.from();
        }

        String what() {
            return "the FIFOs of " + edge;
        }

        long bytes(FifoLayout layout) {
            return sends ? layout.senderBytes() : layout.receiverBytes();
        }

        EdgeEnd end(Allocation ours, Allocation theirs) {
            return new EdgeEnd(edge, peer(), sends ? new FifoMemory(theirs, ours) : new FifoMemory(ours, theirs), null);
        }
    }

    private Port inProcess(Side side, Encoder offer) {
        Allocation ours = side.edge().isOnDevice()
                ? scope.add(DeviceMemory.allocate(gpu(), side.bytes(layout), side.what()))
                : onHost(side.bytes(layout), side.what());
        offer.int64(InProcessObjects.offer(ours, scope)).int32(device == null ? 0 : device.ordinal());
        return theirs -> {
            Allocation other = InProcessObjects.take(theirs.int64(), Allocation.class);
            other.retain();
            scope.onClose(other::release);
            int ordinal = theirs.int32();
            if (side.edge().isOnDevice() && ordinal != gpu().ordinal()) {
                gpu().reach(Driver.devices().get(ordinal));
            }
            return side.end(ours, other);
        };
    }

    private Port throughIpc(Side side, Encoder offer) {
        Allocation ours = scope.add(IpcMemory.allocate(gpu(), side.bytes(layout), side.what()));
        PeerMemoryLease tether = new PeerMemoryLease(gpu(), socket(side), ours);
        scope.onClose(tether::release);
        offer.bytes(IpcMemory.handle(gpu(), ours));
        return theirs -> {
            Allocation other = scope.add(IpcMemory.open(gpu(), theirs.bytes(), tether::release));
            tether.retain();
            return side.end(ours, other);
        };
    }

    private Port throughSharedMemory(Side side, Encoder offer) {
        SharedMemory memory = SharedMemory.create(side.bytes(layout), side.what(), scope);
        Allocation ours = scope.add(memory.map(device, side.what()));
        offer.int64(memory.pid()).int32(memory.descriptor()).int64(memory.tag());
        long theirBytes = new Side(side.edge(), !side.sends()).bytes(layout);
        return theirs -> side.end(
                ours,
                scope.add(new SharedMemory(theirs.int64(), theirs.int32(), theirs.int64(), theirBytes)
                        .map(device, side.what())));
    }

    private Port overNetwork(Side side) {
        EdgePlan edge = side.edge();
        FifoMemory link =
                new FifoMemory(onHost(layout.receiverBytes(), side.what()), onHost(layout.senderBytes(), side.what()));
        long slotsBytes =
                NetEdge.deviceSlotsOffset(layout.geometry(), layout.geometry().channels());
        Allocation slots = gpuDirect ? scope.add(DeviceMemory.allocate(gpu(), slotsBytes, side.what())) : null;
        netEdges.add(new NetEdge(
                edge.from(),
                edge.to(),
                NetTransports.named(edge.transport(), environment),
                socket(side),
                layout.geometry(),
                link,
                slots));
        return theirs -> new EdgeEnd(edge, side.peer(), link, slots);
    }

    private Allocation onHost(long bytes, String what) {
        return scope.add(
                device == null ? HostMemory.allocate(bytes, what) : DeviceMemory.allocatePinned(device, bytes, what));
    }

    private SocketChannel socket(Side side) {
        return side.sends() ? mesh.connect(side.peer(), purpose) : mesh.accept(side.peer(), purpose);
    }

    private Context gpu() {
        return Objects.requireNonNull(device);
    }

    static void close(SocketChannel socket) {
        try {
            socket.close();
        } catch (IOException e) {
            Log.warning("a socket did not close cleanly", e);
        }
    }
}
