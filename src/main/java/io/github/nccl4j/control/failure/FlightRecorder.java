package io.github.nccl4j.control.failure;

import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** A rank's last operations. One thread at a time writes, with no lock and no allocation, and any thread reads. */
final class FlightRecorder {
    private static final int SLOTS = 16;

    /** The remaining slot is the one that the writer may be filling. */
    static final int DEPTH = SLOTS - 1;

    private static final class Slot {
        String operation = "";
        String type = "";
        long number;
        long count;
        long nanoTime;
        int peerOrRoot;
    }

    private final Slot[] slots = new Slot[SLOTS];
    private final AtomicLong written = new AtomicLong();

    FlightRecorder() {
        for (int i = 0; i < SLOTS; i++) {
            slots[i] = new Slot();
        }
    }

    // The names are constants, and a reference that is already there needs none of the collector's write barrier.
    @SuppressWarnings("ReferenceEquality")
    void record(String operation, long number, long count, String type, int peerOrRoot, long nanoTime) {
        long index = written.getPlain();
        // Partner: the fence in read(). Whoever sees a part of this entry also sees that its slot was next.
        VarHandle.storeStoreFence();
        Slot slot = slots[(int) index & (SLOTS - 1)];
        if (slot.operation != operation) {
            slot.operation = operation;
        }
        if (slot.type != type) {
            slot.type = type;
        }
        slot.number = number;
        slot.count = count;
        slot.peerOrRoot = peerOrRoot;
        slot.nanoTime = nanoTime;
        // Partner: the first read of the count in read().
        written.setRelease(index + 1);
    }

    /** Returns up to {@link #DEPTH} consecutive entries, oldest first. A busy writer makes them fewer, never torn. */
    List<RecordedCall> read(long now) {
        List<RecordedCall> entries = new ArrayList<>();
        long end = written.getAcquire();
        for (long index = end - 1; index >= 0; index--) {
            Slot slot = slots[(int) index & (SLOTS - 1)];
            String operation = slot.operation;
            String type = slot.type;
            long number = slot.number;
            long count = slot.count;
            int peerOrRoot = slot.peerOrRoot;
            long age = Math.max(0, now - slot.nanoTime) / 1_000_000;
            VarHandle.loadLoadFence();
            if (written.getAcquire() - index > DEPTH) {
                break;
            }
            entries.add(new RecordedCall(operation, number, count, type, peerOrRoot, age));
        }
        return List.copyOf(entries.reversed());
    }
}
