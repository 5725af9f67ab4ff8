package io.github.nccl4j.executor.device;

import io.github.nccl4j.algorithm.Ring;
import io.github.nccl4j.bindings.abi.Nccl4jConnection;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.Copier;
import io.github.nccl4j.memory.DeviceMemory;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.transport.PeerTable;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * What one rank's kernels share between launches. {@code status} is the address of its {@code Nccl4jStatus}, and the device
 * memory holds:
 *
 * <pre>
 * connections to the next rank | connections from the previous rank | ring order | fault claim | ended blocks
 * </pre>
 */
record RankState(Context context, long status, long timeoutNanos, Allocation memory, int channels, int ranks) {
    static RankState create(Scope scope, Context context, long status, PeerTable peerTable, boolean systemScope) {
        Ring ring = peerTable.ring();
        int channels = peerTable.geometry().channels();
        long spareBytes = Integer.BYTES * (ring.size() + 2L);
        MemorySegment image = DeviceConnections.image(peerTable.ends(), systemScope, spareBytes);
        MemorySegment.copy(ring.toArray(), 0, image, ValueLayout.JAVA_INT, image.byteSize() - spareBytes, ring.size());
        Allocation memory = scope.add(DeviceMemory.allocate(
                context,
                image.byteSize(),
                "the state of rank " + peerTable.mesh().rank()));
        Copier.of(context).upload(memory.address(), image);
        return new RankState(context, status, Waits.nanos(peerTable.timeout()), memory, channels, ring.size());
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
