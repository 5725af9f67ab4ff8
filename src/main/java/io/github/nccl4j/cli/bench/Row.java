package io.github.nccl4j.cli.bench;

import java.util.OptionalLong;

/**
 * The results at one size.
 *
 * @param bytes the size of the larger buffer
 * @param count the elements in the smaller buffer
 */
record Row(Series series, long bytes, long count, Figures outOfPlace, Figures inPlace) {
    /**
     * One call's time, and bandwidths in 10^9 bytes a second.
     *
     * @param wrong the wrong elements on all ranks, or nothing if they were not checked
     */
    record Figures(double micros, double algbw, double busbw, OptionalLong wrong) {
        static Figures of(Collective collective, int ranks, long bytes, double nanos, OptionalLong wrong) {
            double algbw = nanos > 0 ? bytes / nanos : 0;
            return new Figures(nanos / 1e3, algbw, algbw * collective.busFactor(ranks), wrong);
        }
    }

    long wrong() {
        return outOfPlace.wrong().orElse(0) + inPlace.wrong().orElse(0);
    }
}
