package io.github.nccl4j.transport.fifo;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.bindings.abi.Nccl4jSlotInfo;
import io.github.nccl4j.memory.Allocation;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The memory of one edge. Each end holds it until its own work has ended. A segment of device memory has only its address.
 *
 * @param deviceSlots with GPUDirect RDMA, device memory that takes the place of the slots. Counters and infos stay.
 */
public record FifoMemory(
        FifoLayout layout,
        Allocation receiverPart,
        Allocation senderPart,
        @Nullable Allocation deviceSlots) {
    public Geometry geometry() {
        return layout.geometry();
    }

    public MemorySegment tail(int channel) {
        return slice(receiverPart, layout.tailOffset(channel), Long.BYTES);
    }

    public MemorySegment head(int channel) {
        return slice(senderPart, layout.headOffset(channel), Long.BYTES);
    }

    public MemorySegment infos(int channel) {
        return slice(receiverPart, layout.infosOffset(channel), geometry().slotCount() * Nccl4jSlotInfo.sizeof());
    }

    public MemorySegment slots(int channel) {
        return deviceSlots == null
                ? slice(receiverPart, layout.slotsOffset(channel), layout.slotsBytes())
                : slice(deviceSlots, channel * layout.slotsBytes(), layout.slotsBytes());
    }

    private static MemorySegment slice(Allocation part, long offset, long bytes) {
        return part.isOnDevice()
                ? MemorySegment.ofAddress(part.address() + offset)
                : part.segment().asSlice(offset, bytes);
    }

    public void retain() {
        Stream.of(receiverPart, senderPart, deviceSlots)
                .filter(Objects::nonNull)
                .forEach(Allocation::retain);
    }

    public void release() {
        Stream.of(receiverPart, senderPart, deviceSlots)
                .filter(Objects::nonNull)
                .forEach(Allocation::release);
    }
}
