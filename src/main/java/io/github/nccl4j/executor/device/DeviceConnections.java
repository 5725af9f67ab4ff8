package io.github.nccl4j.executor.device;

import io.github.nccl4j.bindings.abi.AbiH;
import io.github.nccl4j.bindings.abi.Nccl4jConnection;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.transport.EdgeEnd;
import io.github.nccl4j.transport.EdgePair;
import io.github.nccl4j.transport.fifo.FifoLayout;
import io.github.nccl4j.transport.proxy.NetEdge;
import java.lang.foreign.MemorySegment;

/** Describes a pair of edges to kernels: a {@code Nccl4jConnection} for each channel out, then one for each channel in. */
final class DeviceConnections {
    private DeviceConnections() {}

    static long bytes(EdgePair pair) {
        return 2L * pair.layout().geometry().channels() * Nccl4jConnection.sizeof();
    }

    static void describe(MemorySegment image, EdgePair pair, boolean systemScope) {
        FifoLayout layout = pair.layout();
        long channels = layout.geometry().channels();
        for (int channel = 0; channel < channels; channel++) {
            describe(Nccl4jConnection.asSlice(image, channel), pair.out(), layout, channel, systemScope);
            describe(Nccl4jConnection.asSlice(image, channels + channel), pair.in(), layout, channel, systemScope);
        }
    }

    private static void describe(MemorySegment view, EdgeEnd end, FifoLayout layout, int channel, boolean systemScope) {
        long receiver = end.link().receiverPart().address();
        Allocation slots = end.deviceSlots();
        Nccl4jConnection.slots(
                view,
                slots == null
                        ? receiver + layout.slotsOffset(channel)
                        : slots.address() + NetEdge.deviceSlotsOffset(layout.geometry(), channel));
        Nccl4jConnection.infos(view, receiver + layout.infosOffset(channel));
        Nccl4jConnection.tail(view, receiver + layout.tailOffset(channel));
        Nccl4jConnection.head(view, end.link().senderPart().address() + layout.headOffset(channel));
        Nccl4jConnection.slotBytes(view, layout.geometry().slotBytes());
        Nccl4jConnection.slotCount(view, layout.geometry().slotCount());
        Nccl4jConnection.scope(
                view,
                end.edge().staysInOneGpu() && !systemScope ? AbiH.NCCL4J_SCOPE_GPU() : AbiH.NCCL4J_SCOPE_SYSTEM());
        Nccl4jConnection.peer(view, end.peer());
    }
}
