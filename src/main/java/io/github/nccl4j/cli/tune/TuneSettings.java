package io.github.nccl4j.cli.tune;

import io.github.nccl4j.cli.measure.Series;
import io.github.nccl4j.spi.Tuner.Collective;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** What to tune, and for about how long. */
record TuneSettings(List<Collective> collectives, long minBytes, long maxBytes, Duration budget) {
    /** Sizes are measured in whole packs for each rank, as the benchmark's are. */
    private static final int PACK_BYTES = 16;

    /** The sizes that get one row, with both ends. A size that can be measured is a multiple of {@code grain}. */
    record Range(Collective collective, long minBytes, long maxBytes, long grain) {
        long top() {
            return maxBytes / grain * grain;
        }

        /** Returns the first measurable size from so many quarters of the way up. */
        long at(int quarters) {
            return Math.min(top(), Math.ceilDiv(minBytes + (maxBytes - minBytes) * quarters / 4, grain) * grain);
        }
    }

    /** Returns ranges that end at each doubling of the least size, and at the largest. */
    List<Range> ranges(int ranks) {
        List<Range> ranges = new ArrayList<>();
        for (Collective collective : collectives) {
            long grain = (long) PACK_BYTES * (Series.isInParts(collective) ? ranks : 1);
            long from = Math.max(minBytes / grain * grain, 1);
            for (long size = minBytes; from <= maxBytes; size *= 2) {
                Range range = new Range(collective, from, Math.min(size, maxBytes), grain);
                if (range.top() >= from) {
                    ranges.add(range);
                    from = range.maxBytes() + 1;
                } else if (size >= maxBytes) {
                    break;
                }
            }
        }
        return ranges;
    }
}
