package io.github.nccl4j.engine;

import io.github.nccl4j.driver.Context;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.Region;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.stream.WorkQueue;
import io.github.nccl4j.text.Text;
import org.jspecify.annotations.Nullable;

/** Checks one rank's arguments, the same way for every engine and every form of call. */
public final class Validator {
    /** In place of a device's ordinal. */
    public static final int HOST = -1;

    private final int rank;
    private final int size;
    private final int device;

    public Validator(int rank, int size, int device) {
        this.rank = rank;
        this.size = size;
        this.device = device;
    }

    /** Fills {@code call}, or throws an exception that names the cause and the fix. */
    public void check(Call call, Kind kind, @Nullable Buffer send, @Nullable Buffer recv, @Nullable ReduceOp op) {
        if (send == null || recv == null || op == null) {
            throw new NullPointerException(
                    about(kind, (send == null ? "send" : recv == null ? "recv" : "op") + " is null"));
        }
        Region from = region(kind, "send", send);
        Region to = region(kind, "recv", recv);
        if (send.type() != recv.type()) {
            throw refusal(
                    kind, "send holds " + send.type() + " but recv holds " + recv.type() + "; use one type for both");
        }
        long count =
                switch (kind) {
                    case ALL_REDUCE -> checkParts(kind, "send", send, "recv", recv, 1);
                    case REDUCE_SCATTER -> checkParts(kind, "recv", recv, "send", send, size);
                    case ALL_GATHER -> checkParts(kind, "send", send, "recv", recv, size);
                };
        call.set(kind, send.type(), op, count, from, to);
    }

    public WorkQueue checkQueue(Kind kind, @Nullable WorkQueue queue) {
        if (queue == null) {
            throw new NullPointerException(about(kind, "stream is null"));
        }
        if (queue.isClosed()) {
            throw new IllegalStateException(about(kind, "the stream is closed; make another with newStream()"));
        }
        checkPlace(
                kind,
                "the stream",
                queue instanceof CudaQueue cuda ? cuda.context().ordinal() : HOST,
                "newStream()");
        return queue;
    }

    private Region region(Kind kind, String name, Buffer buffer) {
        if (!buffer.isOpen()) {
            throw new IllegalStateException(about(kind, name + " (" + buffer + ") is closed; allocate a new buffer"));
        }
        Region region = Internals.region(buffer);
        Allocation allocation = region.allocation();
        Context context = allocation.isOnDevice() ? allocation.context() : null;
        checkPlace(kind, name, context == null ? HOST : context.ordinal(), "allocate()");
        return region;
    }

    void checkPlace(Kind kind, String name, int found, String factory) {
        if (found != device) {
            throw refusal(
                    kind,
                    name + " is on " + place(found) + " but this rank works on " + place(device)
                            + "; get one from the communicator's " + factory);
        }
    }

    /** Checks that {@code whole} is so many times {@code part}, and overlaps it only in this rank's own part. */
    private long checkParts(Kind kind, String partName, Buffer part, String wholeName, Buffer whole, int parts) {
        long count = part.count();
        if (whole.count() != count * parts) {
            throw refusal(
                    kind,
                    wholeName + " holds " + Text.number(whole.count()) + " " + whole.type() + " but "
                            + (parts == 1
                                    ? partName + " holds " + Text.number(count)
                                    : parts + " ranks × " + Text.number(count) + " need " + Text.number(count * parts))
                            + "; allocate that many, or pass a slice");
        }
        Region small = Internals.region(part);
        Region large = Internals.region(whole);
        long offset = parts == 1 ? 0 : rank * count;
        if (small.overlaps(large)
                && small.address() != large.address() + offset * part.type().bytes()) {
            throw refusal(
                    kind,
                    "send and recv overlap, but not in place; use separate buffers, or pass " + wholeName
                            + (parts == 1 ? "" : ".slice(" + offset + ", " + count + ")") + " as " + partName);
        }
        return count;
    }

    private static String place(int device) {
        return device == HOST ? "the host" : "GPU " + device;
    }

    private IllegalArgumentException refusal(Kind kind, String problem) {
        return new IllegalArgumentException(about(kind, problem));
    }

    private String about(Kind kind, String problem) {
        return kind.method() + " on rank " + rank + ": " + problem;
    }
}
