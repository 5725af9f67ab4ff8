package io.github.nccl4j.profile;

import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.LongStream;

/** Times work on host memory, whose thread reads the clock itself. */
final class HostTimer implements LaunchTimer {

    private final AtomicLongArray times = new AtomicLongArray(
            LongStream.generate(() -> NOT_YET).limit(2 * SLOTS).toArray());

    void started(int slot) {
        // Partner: start().
        times.setRelease(2 * slot, System.nanoTime());
    }

    void ended(int slot) {
        // Partner: duration().
        times.setRelease(2 * slot + 1, System.nanoTime());
    }

    @Override
    public long start(int slot, long enqueued, long notBefore) {
        return times.getAcquire(2 * slot);
    }

    @Override
    public long duration(int slot, long notBefore) {
        long end = times.getAcquire(2 * slot + 1);
        if (end == NOT_YET) {
            return NOT_YET;
        }
        times.setPlain(2 * slot + 1, NOT_YET);
        return end - times.getAndSet(2 * slot, NOT_YET);
    }
}
