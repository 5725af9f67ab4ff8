package io.github.nccl4j.transport.proxy;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.abi.Nccl4jSlotInfo;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.text.Text;
import io.github.nccl4j.transport.fifo.FifoLayout;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.Objects;
import java.util.OptionalInt;

/** An edge's FIFOs as a transport sees them: the slots and infos, without the counters. */
final class FifoEndpoint implements NetTransport.Endpoint {
    private static final int INFO_BYTES = (int) Nccl4jSlotInfo.sizeof();
    private static final long FILLED = Nccl4jSlotInfo.bytes$offset();

    private final NetEdge edge;
    private final boolean sender;
    private final FifoLayout layout;
    private final MemorySegment memory;

    FifoEndpoint(NetEdge edge, boolean sender) {
        this.edge = edge;
        this.sender = sender;
        this.layout = new FifoLayout(edge.geometry());
        this.memory = edge.link().receiverPart().segment();
    }

    @Override
    public boolean isSender() {
        return sender;
    }

    @Override
    public int channels() {
        return edge.geometry().channels();
    }

    @Override
    public int slotCount() {
        return edge.geometry().slotCount();
    }

    @Override
    public int slotBytes() {
        return edge.geometry().slotBytes();
    }

    @Override
    public int infoBytes() {
        return INFO_BYTES;
    }

    @Override
    public MemorySegment slots(int channel) {
        Allocation onDevice = edge.deviceSlots();
        return onDevice == null
                ? memory.asSlice(layout.slotsOffset(channel), (long) slotCount() * slotBytes())
                : MemorySegment.ofAddress(onDevice.address() + NetEdge.deviceSlotsOffset(edge.geometry(), channel));
    }

    @Override
    public MemorySegment infos(int channel) {
        return memory.asSlice(layout.infosOffset(channel), (long) slotCount() * INFO_BYTES);
    }

    @Override
    public OptionalInt device() {
        Allocation onDevice = edge.deviceSlots();
        return onDevice == null
                ? OptionalInt.empty()
                : OptionalInt.of(Objects.requireNonNull(onDevice.context()).ordinal());
    }

    @Override
    public int filledBytes(int channel, int slot) throws ProtocolException {
        long bytes = memory.get(JAVA_LONG, layout.infosOffset(channel) + (long) slot * INFO_BYTES + FILLED);
        if (bytes < 0 || bytes > slotBytes()) {
            throw new ProtocolException("a step on channel " + channel + " claims " + Text.number(bytes)
                    + " bytes, but a slot holds " + Text.number(slotBytes()));
        }
        return (int) bytes;
    }
}
