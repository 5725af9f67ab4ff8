package io.github.nccl4j.executor.device;

import io.github.nccl4j.bindings.abi.AbiH;
import io.github.nccl4j.bindings.abi.Nccl4jConnection;
import io.github.nccl4j.transport.EdgeEnd;
import io.github.nccl4j.transport.EdgePair;
import io.github.nccl4j.transport.fifo.FifoMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Describes a pair of edges to kernels: a {@code Nccl4jConnection} for each channel out, then one for each channel in. */
final class DeviceConnections {
    private DeviceConnections() {}

    /** Returns the table, followed by {@code spareBytes} of zeros. */
    static MemorySegment image(EdgePair pair, boolean systemScope, long spareBytes) {
        long channels = pair.geometry().channels();
        MemorySegment image =
                Arena.ofAuto().allocate(2 * channels * Nccl4jConnection.sizeof() + spareBytes, Long.BYTES);
        for (int channel = 0; channel < channels; channel++) {
            describe(Nccl4jConnection.asSlice(image, channel), pair.out(), channel, systemScope);
            describe(Nccl4jConnection.asSlice(image, channels + channel), pair.in(), channel, systemScope);
        }
        return image;
    }

    private static void describe(MemorySegment view, EdgeEnd end, int channel, boolean systemScope) {
        FifoMemory link = end.link();
        Nccl4jConnection.slots(view, link.slots(channel).address());
        Nccl4jConnection.infos(view, link.infos(channel).address());
        Nccl4jConnection.tail(view, link.tail(channel).address());
        Nccl4jConnection.head(view, link.head(channel).address());
        Nccl4jConnection.slotBytes(view, link.geometry().slotBytes());
        Nccl4jConnection.slotCount(view, link.geometry().slotCount());
        Nccl4jConnection.scope(
                view,
                end.edge().staysInOneGpu() && !systemScope ? AbiH.NCCL4J_SCOPE_GPU() : AbiH.NCCL4J_SCOPE_SYSTEM());
        Nccl4jConnection.peer(view, end.peer());
    }
}
