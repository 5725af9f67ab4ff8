package io.github.nccl4j.profile;

import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Profiler.Call;
import java.util.Arrays;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A rank's operations on their way to the collector: a ring with one writer, which neither waits nor allocates. The
 * operations of one launch are staged and then published together, or if they do not all fit, counted as lost.
 */
final class OperationLog {
    static final int NO_SLOT = -1;

    static final class LoggedCall {
        String operation = "";
        DataType type = DataType.INT8;

        @Nullable
        ReduceOp op;

        int peer;
        long number;
        long count;
        long bytes;
        double busFactor;

        // Of the launch, and set only in its first entry.
        int fused;
        boolean captured;
        long enqueued;
    }

    private final LoggedCall[] entries;
    private final AtomicLong published = new AtomicLong();
    private final AtomicLong freed = new AtomicLong();
    private final AtomicLong lost = new AtomicLong();
    private int staged;
    private boolean overflowed;

    OperationLog(int slots) {
        entries = new LoggedCall[slots];
        Arrays.setAll(entries, _ -> new LoggedCall());
    }

    int slot(long index) {
        return (int) index & (entries.length - 1);
    }

    /** Returns the entry to fill for the next operation of the launch, or null if there is no room. */
    @Nullable
    LoggedCall stage() {
        long index = published.getPlain() + staged++;
        // Partner: free().
        overflowed |= index - freed.getAcquire() >= entries.length;
        return overflowed ? null : entries[slot(index)];
    }

    /** Makes a launch of what is staged, and returns its slot, or {@link #NO_SLOT}. Follow with {@link #publish}. */
    int seal(long now, boolean captured) {
        if (overflowed) {
            lost.addAndGet(staged);
            staged = 0;
            overflowed = false;
            return NO_SLOT;
        }
        int slot = slot(published.getPlain());
        entries[slot].fused = staged;
        entries[slot].captured = captured;
        entries[slot].enqueued = now;
        return slot;
    }

    void publish() {
        // Partner: published().
        published.setRelease(published.getPlain() + staged);
        staged = 0;
    }

    long published() {
        return published.getAcquire();
    }

    long enqueued(long launch) {
        return entries[slot(launch)].enqueued;
    }

    /** Returns the operations of the launch whose first has this index. */
    Call[] read(long launch) {
        LoggedCall first = entries[slot(launch)];
        Call[] calls = new Call[first.fused];
        for (int i = 0; i < calls.length; i++) {
            LoggedCall entry = entries[slot(launch + i)];
            calls[i] = new Call(
                    entry.operation,
                    entry.number,
                    entry.type,
                    Optional.ofNullable(entry.op),
                    entry.peer < 0 ? OptionalInt.empty() : OptionalInt.of(entry.peer),
                    entry.count,
                    entry.bytes,
                    entry.bytes * entry.busFactor,
                    first.fused,
                    first.captured,
                    WallClock.nanos(first.enqueued));
        }
        return calls;
    }

    /** Gives back the slots below this index. */
    void free(long end) {
        // Partner: stage().
        freed.setRelease(end);
    }

    long takeLost() {
        return lost.getAndSet(0);
    }
}
