package io.github.nccl4j.transport.proxy;

import io.github.nccl4j.profile.StepLog;
import java.io.IOException;

/** Times how long each slot at one end of an edge is full, while a profiler listens. */
final class StepTimer {
    private final FifoEndpoint endpoint;
    private final int peer;
    private final StepLog log;

    // By channel: the steps that have been seen filled, and those whose slots are free again.
    private final long[] filled;
    private final long[] drained;

    // By channel and slot.
    private final long[][] filledNanos;
    private final int[][] bytes;

    StepTimer(FifoEndpoint endpoint, int peer, StepLog log) {
        this.endpoint = endpoint;
        this.peer = peer;
        this.log = log;
        this.filled = new long[endpoint.channels()];
        this.drained = new long[endpoint.channels()];
        this.filledNanos = new long[endpoint.channels()][endpoint.slotCount()];
        this.bytes = new int[endpoint.channels()][endpoint.slotCount()];
    }

    /** Call before the transport hears of it. */
    void executorReached(int channel, long steps) throws IOException {
        if (endpoint.isSender()) {
            fill(channel, steps);
        } else {
            drain(channel, steps);
        }
    }

    /** Call before the executor hears of it. */
    void transportReached(int channel, long steps) throws IOException {
        if (endpoint.isSender()) {
            drain(channel, steps);
        } else {
            fill(channel, steps);
        }
    }

    private void fill(int channel, long steps) throws IOException {
        // A peer can fill each slot once before this rank's profilers have started.
        if (!log.isOn() && filled[channel] >= endpoint.slotCount()) {
            return;
        }
        for (; filled[channel] < steps; filled[channel]++) {
            int slot = slot(filled[channel]);
            filledNanos[channel][slot] = System.nanoTime();
            bytes[channel][slot] = endpoint.filledBytes(channel, slot);
        }
    }

    private void drain(int channel, long steps) {
        for (; log.isOn() && drained[channel] < Math.min(steps, filled[channel]); drained[channel]++) {
            int slot = slot(drained[channel]);
            log.add(
                    endpoint.isSender(),
                    peer,
                    channel,
                    drained[channel],
                    bytes[channel][slot],
                    filledNanos[channel][slot],
                    System.nanoTime());
        }
    }

    private int slot(long step) {
        return (int) step & (endpoint.slotCount() - 1);
    }
}
