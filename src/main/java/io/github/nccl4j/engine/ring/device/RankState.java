package io.github.nccl4j.engine.ring.device;

import io.github.nccl4j.bindings.abi.Nccl4jConnection;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.engine.ring.FifoLayout;
import io.github.nccl4j.engine.ring.Link;
import io.github.nccl4j.engine.ring.Ring;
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
 * connections to the next rank | connections from the previous rank | ring order | fault claim
 * </pre>
 */
record RankState(Allocation memory, int channels, int ranks) {
    /** One edge as a kernel sees it. */
    record Connection(Link link, int scope, int peer) {}

    static RankState create(
            Scope scope, Context context, Ring ring, int rank, FifoLayout layout, Connection out, Connection in) {
        int channels = layout.geometry().channels();
        long tableBytes = channels * Nccl4jConnection.sizeof();
        long bytes = 2 * tableBytes + Integer.BYTES * (ring.size() + 1L);
        Allocation memory = scope.add(DeviceMemory.allocate(context, bytes, "the state of rank " + rank));
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment image = arena.allocate(bytes, Long.BYTES);
            for (int channel = 0; channel < channels; channel++) {
                describe(Nccl4jConnection.asSlice(image, channel), out, layout, channel);
                describe(Nccl4jConnection.asSlice(image, (long) channels + channel), in, layout, channel);
            }
            MemorySegment.copy(ring.toArray(), 0, image, ValueLayout.JAVA_INT, 2 * tableBytes, ring.size());
            Copier.of(context).upload(memory.address(), image);
        }
        return new RankState(memory, channels, ring.size());
    }

    private static void describe(MemorySegment view, Connection connection, FifoLayout layout, int channel) {
        long receiver = connection.link().receiverPart().address();
        Nccl4jConnection.slots(view, receiver + layout.slotsOffset(channel));
        Nccl4jConnection.infos(view, receiver + layout.infosOffset(channel));
        Nccl4jConnection.tail(view, receiver + layout.tailOffset(channel));
        Nccl4jConnection.head(view, connection.link().senderPart().address() + layout.headOffset(channel));
        Nccl4jConnection.slotBytes(view, layout.geometry().slotBytes());
        Nccl4jConnection.slotCount(view, layout.geometry().slotCount());
        Nccl4jConnection.scope(view, connection.scope());
        Nccl4jConnection.peer(view, connection.peer());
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

    long faultClaim() {
        return ringOrder() + (long) Integer.BYTES * ranks;
    }
}
