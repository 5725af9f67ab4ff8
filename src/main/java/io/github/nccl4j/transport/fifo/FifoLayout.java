package io.github.nccl4j.transport.fifo;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.bindings.abi.Nccl4jSlotInfo;

/**
 * Where the FIFOs of one edge lie in memory. There are two parts, so that each end can poll memory that is near it.
 *
 * <pre>
 * receiver's part, per channel:  tail | slot infos | slots | their low-latency twins, if any
 * sender's part, per channel:    head
 * </pre>
 *
 * Each counter has two 64-byte cache lines, or one of a GPU's, to itself. Both parts start as zeros.
 */
public record FifoLayout(Geometry geometry) {
    private static final long LINE_BYTES = 128;

    public long receiverBytes() {
        return tailOffset(geometry.channels());
    }

    public long senderBytes() {
        return headOffset(geometry.channels());
    }

    public long tailOffset(int channel) {
        int twins = geometry.lowLatencyBytes() > 0 ? 2 : 1;
        return channel * (LINE_BYTES + infosBytes() + toLine(twins * slotsBytes()));
    }

    public long infosOffset(int channel) {
        return tailOffset(channel) + LINE_BYTES;
    }

    public long slotsOffset(int channel) {
        return infosOffset(channel) + infosBytes();
    }

    public long headOffset(int channel) {
        return channel * LINE_BYTES;
    }

    /** Returns the size of one channel's slots, without their twins. */
    public long slotsBytes() {
        return (long) geometry.slotCount() * geometry.slotBytes();
    }

    private long infosBytes() {
        return toLine(geometry.slotCount() * Nccl4jSlotInfo.sizeof());
    }

    private static long toLine(long bytes) {
        return Math.ceilDiv(bytes, LINE_BYTES) * LINE_BYTES;
    }
}
