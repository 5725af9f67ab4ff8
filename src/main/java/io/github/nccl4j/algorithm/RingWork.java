package io.github.nccl4j.algorithm;

import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.spi.Tuner.Choice;

/**
 * An operation lowered to segments, phases and slices: the sizes in {@code Nccl4jWork}, which explains them. It is
 * filled again for each call.
 *
 * <p>A segment's bounds depend on the count and the number of ranks alone. So the order in which an element is reduced
 * does not depend on the geometry, and neither do its bits.
 */
public final class RingWork {
    /** Segments and slices start on a cache line of their buffer, so that a warp's accesses do not straddle two. */
    private static final int LINE_BYTES = 128;

    /** A low-latency operation takes another channel before it gives one more than this of a segment. */
    private static final int SPREAD_BYTES = 1024;

    private final int ranks;
    private final Geometry geometry;
    private long segmentBytes;
    private long totalBytes;
    private CallKind kind = CallKind.ALL_REDUCE;
    private int onlyPhase;
    private int channels;
    private int sliceBytes;
    private int slicesPerChunk;
    private boolean lowLatency;

    public RingWork(int ranks, Geometry geometry) {
        this.ranks = ranks;
        this.geometry = geometry;
    }

    /** Returns whether the operation goes round the ring. The others are {@link Transfers}. */
    public static boolean goesRound(CallKind kind) {
        return kind.reduces() || kind == CallKind.ALL_GATHER || kind == CallKind.BROADCAST || kind.isHeaderOnly();
    }

    /**
     * Lowers an operation whose smaller buffer has this size, for a rank that is so many hops after the root, if any. The
     * tuner's choice is within the geometry.
     */
    public RingWork lower(CallKind kind, long bytes, int fromRoot, Choice choice) {
        this.kind = kind;
        onlyPhase = switch (kind) {
            case BROADCAST -> ranks - 1 + fromRoot;
            case REDUCE -> Math.floorMod(fromRoot - 1, ranks);
            default -> -1;
        };
        segmentBytes = kind == CallKind.ALL_REDUCE ? segmentOfAllReduce(bytes, ranks) : bytes;
        totalBytes = kind == CallKind.ALL_REDUCE ? bytes : bytes * ranks;

        long span = Math.max(segmentBytes, 1);
        boolean chosen = choice.channels() > 0;
        int mostChannels = chosen ? choice.channels() : geometry.channels();
        int mostSlice = choice.sliceBytes() > 0 ? choice.sliceBytes() : geometry.slotBytes();
        // Flags double the bytes, and one slot's twin holds every hop of a slice.
        int hops = lastPhase() - firstPhase();
        int twin = hops == 0 ? 0 : Math.min(geometry.lowLatencyBytes(), geometry.slotBytes() / (2 * hops));
        int most = Math.min(twin, mostSlice) & -LINE_BYTES;
        lowLatency = span <= (long) most * mostChannels;
        if (lowLatency) {
            long least = chosen ? 1 : Math.min(span, SPREAD_BYTES);
            sliceBytes = (int) Math.min(toLine(Math.max(Math.ceilDiv(span, mostChannels), least)), most);
            slicesPerChunk = 1;
        } else {
            slice(
                    span,
                    chosen ? mostChannels : Math.clamp(span / geometry.minSliceBytes(), 1, mostChannels),
                    mostSlice);
        }
        channels = (int) Math.min(Math.ceilDiv(span, (long) sliceBytes * slicesPerChunk), mostChannels);
        return this;
    }

    /** Spreads a segment over the channels, then cuts each channel's share into equal slices that fit a slot. */
    private void slice(long span, int spread, int mostSlice) {
        long share = Math.ceilDiv(span, spread);
        long slices = Math.ceilDiv(share, mostSlice);
        slicesPerChunk = (int) Math.min(slices, geometry.slicesPerChunk());
        long evenSlices = Math.ceilDiv(slices, slicesPerChunk) * slicesPerChunk;
        sliceBytes = (int) Math.min(toLine(Math.ceilDiv(share, evenSlices)), mostSlice);
    }

    public static long segmentOfAllReduce(long bytes, int ranks) {
        return toLine(Math.ceilDiv(bytes, ranks));
    }

    public static long toLine(long bytes) {
        return (bytes + LINE_BYTES - 1) & -LINE_BYTES;
    }

    public int ranks() {
        return ranks;
    }

    public long segmentBytes() {
        return segmentBytes;
    }

    public long totalBytes() {
        return totalBytes;
    }

    public long inputStride() {
        return kind == CallKind.ALL_REDUCE || kind == CallKind.REDUCE_SCATTER ? segmentBytes : 0;
    }

    public long outputStride() {
        return kind == CallKind.ALL_REDUCE || kind == CallKind.ALL_GATHER ? segmentBytes : 0;
    }

    public int firstPhase() {
        return kind.reduces() ? 0 : ranks - 1;
    }

    public int lastPhase() {
        return kind == CallKind.REDUCE_SCATTER || kind == CallKind.REDUCE ? ranks - 1 : 2 * ranks - 2;
    }

    /** Returns the phase in which this rank has the root's segment, or -1 if all segments hold data. */
    public int onlyPhase() {
        return onlyPhase;
    }

    public boolean isLowLatency() {
        return lowLatency;
    }

    public int channels() {
        return channels;
    }

    public int sliceBytes() {
        return sliceBytes;
    }

    public int slicesPerChunk() {
        return slicesPerChunk;
    }
}
