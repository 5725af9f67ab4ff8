package io.github.nccl4j.profile;

import io.github.nccl4j.driver.Context;
import io.github.nccl4j.stream.CudaEvent;
import io.github.nccl4j.stream.CudaQueue;
import java.util.Arrays;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Times another library's kernels by CUDA events around them. An event costs the stream time, so a launch that comes
 * straight after another takes that one's end as its start.
 */
final class EventTimer implements LaunchTimer {
    /** A stream holds 512 launches, and the rest is for those that ended since the collector's last look. */
    static final int SLOTS = 2048;

    /** After a longer pause the stream has probably run dry. This also bounds what a wrong guess adds to a launch. */
    private static final long FOLLOW_NANOS = 100_000;

    /** Each slot's start and end, and last the anchor: the latest event that has been read. */
    private final CudaEvent[] events = new CudaEvent[2 * SLOTS + 1];

    private final boolean[] follows = new boolean[SLOTS];

    // The launching thread's.
    private @Nullable CudaQueue lastQueue;
    private long lastTicket;
    private long lastLaunchNanos;

    // The collector's. Device time counts from the first event.
    private final DeviceClock clock = new DeviceClock();
    private boolean anchored;
    private long anchorNanos;
    private long startNanos;

    EventTimer(Context context) {
        Arrays.setAll(events, _ -> CudaEvent.create(context, true));
    }

    @Override
    public int slots() {
        return SLOTS;
    }

    @Override
    public long before(int slot, CudaQueue queue, long now) {
        follows[slot] =
                queue.equals(lastQueue) && now - lastLaunchNanos < FOLLOW_NANOS && queue.followsPending(lastTicket);
        if (!follows[slot]) {
            events[2 * slot].recordOn(queue.handle());
        }
        return 0;
    }

    @Override
    public void after(int slot, CudaQueue queue) {
        events[2 * slot + 1].recordOn(queue.handle());
        lastQueue = queue;
        lastTicket = queue.nextTicket();
        lastLaunchNanos = System.nanoTime();
    }

    @Override
    public long start(int slot, long enqueued, long notBefore) {
        if (follows[slot]) {
            startNanos = anchorNanos + Math.max(0, enqueued - clock.toHost(anchorNanos));
            return clock.toHost(startNanos);
        }
        if (!read(2 * slot, notBefore)) {
            return NOT_YET;
        }
        startNanos = anchorNanos;
        return clock.toHost(startNanos);
    }

    @Override
    public long duration(int slot, long notBefore) {
        return read(2 * slot + 1, notBefore) ? Math.max(0, anchorNanos - startNanos) : NOT_YET;
    }

    /**
     * If the event has passed, makes it the anchor, and leaves the old anchor in its place. The driver gives intervals as
     * floats, which are exact enough only between neighbours.
     */
    private boolean read(int index, long notBefore) {
        CudaEvent event = events[index];
        CudaEvent anchor = events[2 * SLOTS];
        OptionalLong nanos =
                anchored ? event.nanosSince(anchor) : event.isPassed() ? OptionalLong.of(0) : OptionalLong.empty();
        if (nanos.isEmpty()) {
            return false;
        }
        anchored = true;
        anchorNanos += nanos.getAsLong();
        clock.observe(anchorNanos, notBefore, System.nanoTime());
        events[index] = anchor;
        events[2 * SLOTS] = event;
        return true;
    }

    @Override
    public void close() {
        Arrays.stream(events).forEach(CudaEvent::destroy);
    }
}
