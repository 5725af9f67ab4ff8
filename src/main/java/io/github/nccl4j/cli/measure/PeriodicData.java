package io.github.nccl4j.cli.measure;

import static io.github.nccl4j.cli.measure.InputPattern.PERIOD;

import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import java.lang.foreign.MemorySegment;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;

/**
 * Repeats a period over a buffer, and compares a buffer with one, at the speed of a copy. A phase is the position in the
 * period of the buffer's first element.
 */
public final class PeriodicData implements AutoCloseable {
    /** How much is read back at a time. */
    private static final long PIECE_BYTES = 4L << 20;

    private final RankStream stream;
    private final int width;
    private final Buffer staging;

    public PeriodicData(RankStream stream, DataType type, long maxCount) {
        this.stream = stream;
        this.width = type.bytes();
        long periods = Math.clamp(Math.ceilDiv(maxCount, PERIOD), 1, PIECE_BYTES / width / PERIOD);
        this.staging = stream.allocateStaging(type, periods * PERIOD);
    }

    /** Lays a period out twice, so that a whole one starts at every phase. */
    public MemorySegment tile(IntToLongFunction bitsAt) {
        // The machine is little-endian, so an element is the first bytes of its long.
        MemorySegment bits = MemorySegment.ofArray(
                IntStream.range(0, PERIOD).mapToLong(bitsAt).toArray());
        MemorySegment tile = MemorySegment.ofArray(new byte[2 * PERIOD * width]);
        for (long position = 0; position < 2 * PERIOD; position++) {
            MemorySegment.copy(bits, position % PERIOD * Long.BYTES, tile, position * width, width);
        }
        return tile;
    }

    /** Uploads one period, and doubles it where the buffer is until that is full. */
    public void fill(Buffer target, MemorySegment tile, long phase) {
        long first = Math.min(PERIOD, target.count());
        MemorySegment.copy(tile, phase % PERIOD * width, staging.segment(), 0, first * width);
        stream.copy(target.slice(0, first), staging.slice(0, first));
        for (long done = first; done < target.count(); done *= 2) {
            long count = Math.min(done, target.count() - done);
            stream.copy(target.slice(done, count), target.slice(0, count));
        }
        stream.finish();
    }

    /** Returns how many elements differ from what {@link #fill} would write. */
    public long differences(Buffer actual, MemorySegment tile, long phase) {
        MemorySegment period = tile.asSlice(phase % PERIOD * width, (long) PERIOD * width);
        long differences = 0;
        for (long done = 0; done < actual.count(); done += staging.count()) {
            Buffer piece = staging.slice(0, Math.min(staging.count(), actual.count() - done));
            stream.copy(piece, actual.slice(done, piece.count()));
            stream.finish();
            for (long at = 0; at < piece.bytes(); at += period.byteSize()) {
                long bytes = Math.min(period.byteSize(), piece.bytes() - at);
                differences += differences(piece.segment().asSlice(at, bytes), period);
            }
        }
        return differences;
    }

    private long differences(MemorySegment actual, MemorySegment period) {
        long end = actual.byteSize();
        long differences = 0;
        for (long at = 0; at < end; differences++) {
            long mismatch = MemorySegment.mismatch(actual, at, end, period, at, end);
            if (mismatch < 0) {
                break;
            }
            at += (mismatch / width + 1) * width;
        }
        return differences;
    }

    @Override
    public void close() {
        staging.close();
    }
}
