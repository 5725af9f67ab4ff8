package io.github.nccl4j.transport;

import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Driver;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.DeviceMemory;
import io.github.nccl4j.memory.HostMemory;
import io.github.nccl4j.memory.IpcMemory;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.memory.SharedMemory;
import io.github.nccl4j.transport.fifo.FifoLayout;
import io.github.nccl4j.transport.fifo.FifoMemory;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import java.net.ProtocolException;
import java.nio.channels.SocketChannel;
import java.util.Objects;

/**
 * Gives one end of an edge its memory. Each end makes the part that it polls and offers it to the other. Over a network
 * each end has both parts to itself, and the proxy plays the other end.
 *
 * @param scope owns the memory until the end is retained, and must last until the other end has opened the offer
 */
record EdgeAllocator(PeerTable.Terms terms, EdgePlan edge, boolean sends, FifoLayout layout, Scope scope) {
    /** An end that has made its offer, and waits for the other's. */
    interface Offered {
        FifoMemory open(Decoder theirs) throws ProtocolException;
    }

    int peer() {
        return sends ? edge.to() : edge.from();
    }

    Offered inProcess(Encoder offer) {
        Allocation ours = edge.isOnDevice() ? onDevice(bytes(sends)) : onHost(bytes(sends));
        offer.int64(InProcessObjects.offer(ours, scope)).int32(edge.isOnDevice() ? gpu().ordinal() : 0);
        return theirs -> {
            Allocation other = InProcessObjects.take(theirs.int64(), Allocation.class);
            other.retain();
            scope.onClose(other::release);
            int ordinal = theirs.int32();
            if (edge.isOnDevice() && ordinal != gpu().ordinal()) {
                gpu().reach(Driver.devices().get(ordinal));
            }
            return join(ours, other);
        };
    }

    /** Takes over the socket, unless it throws. */
    Offered throughIpc(Encoder offer, SocketChannel socket) {
        Allocation ours = scope.add(IpcMemory.allocate(gpu(), bytes(sends), what()));
        offer.bytes(IpcMemory.handle(gpu(), ours));
        PeerMemoryLease lease = new PeerMemoryLease(gpu(), socket, ours);
        scope.onClose(lease::release);
        return theirs -> {
            Allocation other = scope.add(IpcMemory.open(gpu(), theirs.bytes(), lease::release));
            lease.retain();
            return join(ours, other);
        };
    }

    Offered throughSharedMemory(Encoder offer) {
        SharedMemory memory = SharedMemory.create(bytes(sends), what(), scope);
        Allocation ours = map(memory);
        offer.int64(memory.pid()).int32(memory.descriptor()).int64(memory.tag());
        return theirs ->
                join(ours, map(new SharedMemory(theirs.int64(), theirs.int32(), theirs.int64(), bytes(!sends))));
    }

    Offered overNetwork() {
        FifoMemory link = new FifoMemory(
                layout,
                onHost(layout.receiverBytes()),
                onHost(layout.senderBytes()),
                terms.gpuDirect() ? onDevice(layout.geometry().channels() * layout.slotsBytes()) : null);
        return _ -> link;
    }

    private FifoMemory join(Allocation ours, Allocation theirs) {
        return new FifoMemory(layout, sends ? theirs : ours, sends ? ours : theirs, null);
    }

    private long bytes(boolean ofSender) {
        return ofSender ? layout.senderBytes() : layout.receiverBytes();
    }

    private Allocation map(SharedMemory memory) {
        return scope.add(memory.map(terms.device(), what()));
    }

    private Allocation onDevice(long bytes) {
        return scope.add(DeviceMemory.allocate(gpu(), bytes, what()));
    }

    private Allocation onHost(long bytes) {
        return scope.add(
                terms.device() == null
                        ? HostMemory.allocate(bytes, what())
                        : DeviceMemory.allocatePinned(gpu(), bytes, what()));
    }

    private String what() {
        return "the FIFOs of " + edge;
    }

    private Context gpu() {
        return Objects.requireNonNull(terms.device());
    }
}
