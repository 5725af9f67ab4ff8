package io.github.nccl4j.engine.ring.device;

import io.github.nccl4j.bindings.abi.AbiH;
import io.github.nccl4j.bindings.abi.Nccl4jConnection;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.engine.ring.FifoLayout;
import io.github.nccl4j.engine.ring.Ring;
import io.github.nccl4j.engine.ring.proxy.NetEdge;
import io.github.nccl4j.engine.ring.transport.End;
import io.github.nccl4j.engine.ring.transport.Fabric;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.Copier;
import io.github.nccl4j.memory.DeviceMemory;
import io.github.nccl4j.memory.Scope;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * What one rank's kernels keep in device memory between launches.
 *
 * <pre>
 * connections to the next rank | connections from the previous rank | ring order | fault claim | ended blocks
 * </pre>
 */
record RankState(Allocation memory, int channels, int ranks) {
    static RankState create(Scope scope, Context context, Fabric fabric, boolean systemScope) {
        Ring ring = fabric.ring();
        FifoLayout layout = fabric.layout();
        int rank = fabric.mesh().rank();
        int channels = layout.geometry().channels();
        long tableBytes = channels * Nccl4jConnection.sizeof();
        long bytes = 2 * tableBytes + Integer.BYTES * (ring.size() + 2L);
        Allocation memory = scope.add(DeviceMemory.allocate(context, bytes, "the state of rank " + rank));
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment image = arena.allocate(bytes, Long.BYTES);
            for (int channel = 0; channel < channels; channel++) {
                describe(Nccl4jConnection.asSlice(image, channel), fabric.out(), layout, channel, systemScope);
                describe(
                        Nccl4jConnection.asSlice(image, (long) channels + channel),
                        fabric.in(),
                        layout,
                        channel,
                        systemScope);
            }
            MemorySegment.copy(ring.toArray(), 0, image, ValueLayout.JAVA_INT, 2 * tableBytes, ring.size());
            Copier.of(context).upload(memory.address(), image);
        }
        return new RankState(memory, channels, ring.size());
    }

    private static void describe(MemorySegment view, End end, FifoLayout layout, int channel, boolean systemScope) {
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

    long sendTable() {
        return memory.address();
    }

    long recvTable() {
        return sendTable() + channels * Nccl4jConnection.sizeof();
    }

    long ringOrder() {
        return recvTable() + channels * Nccl4jConnection.sizeof();
    }

    long endedBlocks() {
        return faultClaim() + Integer.BYTES;
    }

    long faultClaim() {
        return ringOrder() + (long) Integer.BYTES * ranks;
    }
}
