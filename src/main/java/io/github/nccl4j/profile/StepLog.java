package io.github.nccl4j.profile;

import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.spi.Profiler.ProxyStep;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;

/** Where a rank's proxy leaves its steps for the collector. Any thread may call. */
public final class StepLog {
    private static final int CAPACITY = 16_384;

    /** A proxy starts before its rank has a recorder, so they meet here. */
    private static final Map<Member, StepLog> LOGS = new WeakHashMap<>();

    /** What was logged since the last {@link #take}. */
    record Taken(List<ProxyStep> steps, long lost) {}

    private volatile boolean on;
    private List<ProxyStep> steps = new ArrayList<>();
    private long lost;

    private StepLog() {}

    public static StepLog of(Member member) {
        synchronized (LOGS) {
            return LOGS.computeIfAbsent(member, _ -> new StepLog());
        }
    }

    public boolean isOn() {
        return on;
    }

    void setOn(boolean on) {
        this.on = on;
    }

    /** The times are {@link System#nanoTime}'s. */
    public synchronized void add(boolean send, int peer, int channel, long step, long bytes, long start, long end) {
        if (steps.size() < CAPACITY) {
            steps.add(new ProxyStep(send, peer, channel, step, bytes, WallClock.nanos(start), WallClock.nanos(end)));
        } else {
            lost++;
        }
    }

    synchronized Taken take() {
        Taken taken = new Taken(steps, lost);
        steps = new ArrayList<>();
        lost = 0;
        return taken;
    }
}
