package io.github.nccl4j.profile;

import java.time.Instant;
import java.time.temporal.ChronoUnit;

/** Turns {@link System#nanoTime} into the time of day, which is what processes and hosts have in common. */
final class WallClock {
    private static final long OFFSET = measure();

    private WallClock() {}

    static long nanos(long nanoTime) {
        return nanoTime + OFFSET;
    }

    static long now() {
        return nanos(System.nanoTime());
    }

    /** Takes the quickest of several tries, since the thread may lose its core between the two clocks. */
    private static long measure() {
        long quickest = Long.MAX_VALUE;
        long offset = 0;
        for (int attempt = 0; attempt < 20; attempt++) {
            long before = System.nanoTime();
            Instant now = Instant.now();
            long took = System.nanoTime() - before;
            if (took < quickest) {
                quickest = took;
                offset = ChronoUnit.NANOS.between(Instant.EPOCH, now) - (before + took / 2);
            }
        }
        return offset;
    }
}
