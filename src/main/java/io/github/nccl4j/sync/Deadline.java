package io.github.nccl4j.sync;

import java.time.Duration;

/** The end of a time limit that has started to run. */
public record Deadline(long startNanos, Duration limit) {
    public static Deadline after(Duration limit) {
        return new Deadline(System.nanoTime(), Waits.capped(limit));
    }

    public long remainingNanos() {
        return Math.max(0, Waits.nanos(limit) - (System.nanoTime() - startNanos));
    }

    public boolean hasPassed() {
        return remainingNanos() == 0;
    }

    @Override
    public String toString() {
        return Waits.describe(limit);
    }
}
