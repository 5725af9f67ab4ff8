package io.github.nccl4j.cli.bench;

import io.github.nccl4j.cli.measure.Series;
import java.util.OptionalLong;

/**
 * The results at one size.
 *
 * @param bytes the size of the larger buffer
 * @param count the elements in the smaller buffer
 */
public record ResultRow(Series series, long bytes, long count, Figures outOfPlace, Figures inPlace) {
    /**
     * One call's time, and bandwidths in 10^9 bytes a second.
     *
     * @param wrong the wrong elements on all ranks, or nothing if they were not checked
     */
    public record Figures(double micros, double algbw, double busbw, OptionalLong wrong) {
        static Figures of(Series series, long bytes, double nanos, OptionalLong wrong) {
            double algbw = nanos > 0 ? bytes / nanos : 0;
            return new Figures(nanos / 1e3, algbw, algbw * series.busFactor(), wrong);
        }
    }

    long wrong() {
        return outOfPlace.wrong().orElse(0) + inPlace.wrong().orElse(0);
    }
}
