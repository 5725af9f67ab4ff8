package io.github.nccl4j.algorithm;

import io.github.nccl4j.bindings.abi.AbiH;

/**
 * The shape of a ring's FIFOs, and the bounds within which an operation is cut up. All ranks use the same.
 *
 * @param channels FIFOs per edge, which run side by side
 * @param slotCount slots per FIFO
 * @param slotBytes the size of a slot, and so the largest slice
 * @param slicesPerChunk slices that a rank moves in one phase before it turns to the next. With two, the first is
 *     already on its way while the second is worked on.
 * @param minSliceBytes an operation uses only as many channels as get this much of each segment
 * @param lowLatencyBytes the most of each segment that a channel takes by the low-latency protocol. Only kernels on P2P
 *     edges have it, and elsewhere this is 0.
 */
public record Geometry(
        int channels, int slotCount, int slotBytes, int slicesPerChunk, int minSliceBytes, int lowLatencyBytes) {
    public Geometry {
        if (channels < 1 || slicesPerChunk < 1 || minSliceBytes < 1) {
            throw new IllegalArgumentException("channels, slicesPerChunk and minSliceBytes must be positive, but are "
                    + channels + ", " + slicesPerChunk + " and " + minSliceBytes);
        }
        // Every rank first fills a chunk's worth of slots. It then needs one more, to pass on what it receives.
        if (Integer.bitCount(slotCount) != 1 || slotCount <= slicesPerChunk) {
            throw new IllegalArgumentException("slotCount must be a power of two above slicesPerChunk ("
                    + slicesPerChunk + "), but is " + slotCount);
        }
        if (slotBytes < 1 || slotBytes % AbiH.NCCL4J_PACK_BYTES() != 0) {
            throw new IllegalArgumentException(
                    "slotBytes must be a positive multiple of " + AbiH.NCCL4J_PACK_BYTES() + ", but is " + slotBytes);
        }
    }

    public Geometry(int channels, int slotCount, int slotBytes, int slicesPerChunk, int minSliceBytes) {
        this(channels, slotCount, slotBytes, slicesPerChunk, minSliceBytes, 0);
    }

    public Geometry withChannels(int count) {
        return new Geometry(count, slotCount, slotBytes, slicesPerChunk, minSliceBytes, lowLatencyBytes);
    }

    /** Returns FIFOs with twice the slots, each twice as large. */
    public Geometry doubled() {
        return new Geometry(channels, 2 * slotCount, 2 * slotBytes, 2 * slicesPerChunk, minSliceBytes, lowLatencyBytes);
    }

    public Geometry withLowLatencyBytes(int bytes) {
        return new Geometry(channels, slotCount, slotBytes, slicesPerChunk, minSliceBytes, bytes);
    }
}
