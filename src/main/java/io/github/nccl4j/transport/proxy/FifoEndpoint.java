package io.github.nccl4j.transport.proxy;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.abi.Nccl4jSlotInfo;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.text.Text;
import io.github.nccl4j.transport.fifo.FifoMemory;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/** An edge's FIFOs as a transport sees them: the slots and infos, without the counters. */
record FifoEndpoint(FifoMemory link, boolean isSender, List<MemorySegment> allInfos) implements NetTransport.Endpoint {
    private static final int INFO_BYTES = (int) Nccl4jSlotInfo.sizeof();
    private static final long FILLED = Nccl4jSlotInfo.bytes$offset();

    FifoEndpoint(FifoMemory link, boolean isSender) {
        this(
                link,
                isSender,
                IntStream.range(0, link.geometry().channels())
                        .mapToObj(link::infos)
                        .toList());
    }

    @Override
    public int channels() {
        return link.geometry().channels();
    }

    @Override
    public int slotCount() {
        return link.geometry().slotCount();
    }

    @Override
    public int slotBytes() {
        return link.geometry().slotBytes();
    }

    @Override
    public int infoBytes() {
        return INFO_BYTES;
    }

    @Override
    public MemorySegment slots(int channel) {
        return link.slots(channel);
    }

    @Override
    public MemorySegment infos(int channel) {
        return allInfos.get(channel);
    }

    @Override
    public OptionalInt device() {
        Allocation onDevice = link.deviceSlots();
        return onDevice == null
                ? OptionalInt.empty()
                : OptionalInt.of(Objects.requireNonNull(onDevice.context()).ordinal());
    }

    @Override
    public int filledBytes(int channel, int slot) throws ProtocolException {
        long bytes = infos(channel).get(JAVA_LONG, (long) slot * INFO_BYTES + FILLED);
        if (bytes < 0 || bytes > slotBytes()) {
            throw new ProtocolException("a step on channel " + channel + " claims " + Text.number(bytes)
                    + " bytes, but a slot holds " + Text.number(slotBytes()));
        }
        return (int) bytes;
    }
}
