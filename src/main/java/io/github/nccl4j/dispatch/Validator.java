package io.github.nccl4j.dispatch;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.call.Features;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.Region;
import io.github.nccl4j.model.AllGather;
import io.github.nccl4j.model.AllGatherV;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.AllToAll;
import io.github.nccl4j.model.AllToAllV;
import io.github.nccl4j.model.Barrier;
import io.github.nccl4j.model.Broadcast;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Configured;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ExclusiveScan;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.Gather;
import io.github.nccl4j.model.GatherV;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.PutSignal;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.Reduce;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.ReduceScatter;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.model.Scan;
import io.github.nccl4j.model.Scatter;
import io.github.nccl4j.model.ScatterV;
import io.github.nccl4j.model.Send;
import io.github.nccl4j.model.Signal;
import io.github.nccl4j.model.WaitSignal;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.stream.WorkQueue;
import io.github.nccl4j.text.Text;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Checks one rank's arguments, the same way for every engine and every form of call. */
public final class Validator {
    /** In place of a device's ordinal. */
    public static final int HOST = -1;

    final int rank;
    final int size;
    private final int device;
    private final @Nullable String method;

    public Validator(int rank, int size, int device) {
        this(rank, size, device, null);
    }

    private Validator(int rank, int size, int device, @Nullable String method) {
        this.rank = rank;
        this.size = size;
        this.device = device;
        this.method = method;
    }

    /** Returns a validator whose errors name this operation, whatever the kind. */
    Validator named(String composed) {
        return new Validator(rank, size, device, composed);
    }

    /**
     * Returns the kind of a descriptor, or the nearest to a composed one. A null one stands for a collective, so that its
     * refusal uses up a number.
     */
    public static CallKind kindOf(@Nullable Operation operation) {
        return switch (operation) {
            case null -> CallKind.ALL_REDUCE;
            case AllReduce _, Scan _, ExclusiveScan _ -> CallKind.ALL_REDUCE;
            case ReduceScatter _ -> CallKind.REDUCE_SCATTER;
            case AllGather _, AllGatherV _ -> CallKind.ALL_GATHER;
            case Broadcast _ -> CallKind.BROADCAST;
            case Reduce _ -> CallKind.REDUCE;
            case AllToAll _, AllToAllV _ -> CallKind.ALL_TO_ALL;
            case Gather _, GatherV _ -> CallKind.GATHER;
            case Scatter _, ScatterV _ -> CallKind.SCATTER;
            case Barrier _ -> CallKind.BARRIER;
            case Send _ -> CallKind.SEND;
            case Recv _ -> CallKind.RECV;
            case PutSignal _ -> CallKind.PUT_SIGNAL;
            case Signal _ -> CallKind.SIGNAL;
            case WaitSignal _ -> CallKind.WAIT_SIGNAL;
            case Configured configured -> kindOf(configured.collective());
        };
    }

    /** Fills {@code call}, or throws an exception that names the cause and the fix. */
    public void check(Call call, @Nullable Operation operation) {
        Feature composed = Features.composed(operation);
        if (composed != null) {
            throw new UnsupportedOperationException(Features.method(composed) + " on rank " + rank
                    + ": a composed operation cannot be in a Group or take a CallConfig; run it by itself, on a"
                    + " communicator with Config.builder().mode(Mode.HYBRID)");
        }
        checkNative(call, kindOf(operation), operation);
    }

    /** For an operation that is known not to be composed. */
    void checkNative(Call call, CallKind kind, @Nullable Operation operation) {
        switch (operation) {
            case null -> throw new NullPointerException("the operation on rank " + rank + " is null");
            case AllReduce it -> check(call, kind, it.send(), it.recv(), it.op(), 0);
            case ReduceScatter it -> check(call, kind, it.send(), it.recv(), it.op(), 0);
            case AllGather it -> check(call, kind, it.send(), it.recv(), ReduceOp.SUM, 0);
            case Broadcast it -> check(call, kind, it.send(), it.recv(), ReduceOp.SUM, it.root());
            case Reduce it -> check(call, kind, it.send(), it.recv(), it.op(), it.root());
            case AllToAll it -> check(call, kind, it.send(), it.recv(), ReduceOp.SUM, 0);
            case Gather it -> check(call, kind, it.send(), it.recv(), ReduceOp.SUM, it.root());
            case Scatter it -> check(call, kind, it.send(), it.recv(), ReduceOp.SUM, it.root());
            case Barrier _ -> call.set(kind, DataType.INT8, ReduceOp.SUM, 0, 0, null, null);
            case Send it -> check(call, kind, it.buffer(), null, ReduceOp.SUM, it.peer());
            case Recv it -> check(call, kind, null, it.buffer(), ReduceOp.SUM, it.peer());
            case PutSignal it -> checkPut(call, it);
            case Signal it -> {
                checkSignal(kind, it.peer(), it.index(), it.context());
                call.set(kind, DataType.INT8, ReduceOp.SUM, it.peer(), 0, null, null);
                call.setDetail(it);
            }
            case WaitSignal it -> checkWait(call, it);
            case Configured it -> {
                if (!kind.isCollective() || kind == CallKind.BARRIER || it.collective() instanceof Configured) {
                    throw refusal(kind, "only a plain collective takes a CallConfig; pass the operation by itself");
                }
                present(kind, "config", it.config());
                check(call, it.collective());
                call.setDetail(it);
            }
            case GatherV _, ScatterV _, AllGatherV _, AllToAllV _, Scan _, ExclusiveScan _ ->
                throw new AssertionError("a composed operation");
        }
    }

    /** Like the other {@code check}, without a descriptor to allocate. {@code root} is the peer where there is one. */
    public void check(
            Call call, CallKind kind, @Nullable Buffer send, @Nullable Buffer recv, @Nullable Reduction op, int root) {
        boolean rootSends = kind == CallKind.BROADCAST || kind == CallKind.SCATTER;
        boolean rootReceives = kind == CallKind.REDUCE || kind == CallKind.GATHER;
        checkRank(kind, root);
        if (kind != CallKind.RECV && (!rootSends || rank == root)) {
            present(kind, "send", send);
        }
        if (kind != CallKind.SEND && kind != CallKind.PUT_SIGNAL && (!rootReceives || rank == root)) {
            present(kind, "recv", recv);
        }
        Reduction reduction = present(kind, "op", op);
        Region from = send == null ? null : region(kind, "send", send);
        Region to = recv == null ? null : region(kind, "recv", recv);
        Buffer either = Objects.requireNonNull(send == null ? recv : send);
        long count = send == null || recv == null ? either.count() : checkPair(kind, send, recv);
        call.set(kind, either.type(), reduction, root, count, from, to);
    }

    void checkTypes(CallKind kind, Buffer send, Buffer recv) {
        if (send.type() != recv.type()) {
            throw refusal(
                    kind, "send holds " + send.type() + " but recv holds " + recv.type() + "; use one type for both");
        }
    }

    /** Returns the count of one rank's part. */
    private long checkPair(CallKind kind, Buffer send, Buffer recv) {
        checkTypes(kind, send, recv);
        return switch (kind) {
            case REDUCE_SCATTER, SCATTER -> checkParts(kind, "recv", recv, "send", send, size);
            case ALL_GATHER, GATHER -> checkParts(kind, "send", send, "recv", recv, size);
            case ALL_TO_ALL -> checkAllToAll(send, recv);
            default -> checkParts(kind, "send", send, "recv", recv, 1);
        };
    }

    private long checkAllToAll(Buffer send, Buffer recv) {
        CallKind kind = CallKind.ALL_TO_ALL;
        if (Internals.region(send).overlaps(Internals.region(recv))) {
            throw refusal(kind, "send and recv overlap, and there is no in-place form; use separate buffers");
        }
        long count = checkParts(kind, "send", send, "recv", recv, 1);
        if (count % size != 0) {
            throw refusal(
                    kind,
                    Text.number(count) + " elements do not divide among " + size + " ranks; use a multiple of " + size);
        }
        return count / size;
    }

    private void checkPut(Call call, PutSignal put) {
        CallKind kind = CallKind.PUT_SIGNAL;
        Signal signal = present(kind, "signal", put.signal());
        present(kind, "window", put.window());
        checkSignal(kind, signal.peer(), signal.index(), signal.context());
        check(call, kind, put.source(), null, ReduceOp.SUM, signal.peer());
        call.setDetail(put);
    }

    private void checkWait(Call call, WaitSignal wait) {
        CallKind kind = CallKind.WAIT_SIGNAL;
        if (wait.signals().isEmpty()) {
            throw refusal(kind, "it names no signal; name at least one");
        }
        for (int i = 0; i < wait.signals().size(); i++) {
            WaitSignal.From from = wait.signals().get(i);
            checkSignal(kind, from.peer(), from.index(), from.context());
            if (from.count() < 1) {
                throw refusal(kind, "a count of signals must be at least 1, but is " + from.count());
            }
        }
        call.set(kind, DataType.INT8, ReduceOp.SUM, 0, 0, null, null);
        call.setDetail(wait);
    }

    private void checkSignal(CallKind kind, int peer, int index, int context) {
        checkRank(kind, peer);
        if (index < 0 || context < 0) {
            throw refusal(
                    kind, "a signal's index and context cannot be negative, but are " + index + " and " + context);
        }
    }

    void checkRank(CallKind kind, int other) {
        if (other < 0 || other >= size) {
            throw refusal(
                    kind,
                    "the " + (kind.isCollective() ? "root" : "peer") + " is " + other + " but the ranks are 0 to "
                            + (size - 1));
        }
    }

    /** Refuses what makes sense only together with other calls. */
    public void checkAlone(Call call) {
        if (call.kind().isMessage() && call.root() == rank) {
            throw refusal(call.kind(), "the peer is this rank itself; put the send and the recv in one Group");
        }
    }

    <T> T present(CallKind kind, String name, @Nullable T argument) {
        if (argument == null) {
            throw new NullPointerException(about(kind, name + " is null"));
        }
        return argument;
    }

    public void checkQueue(CallKind kind, @Nullable WorkQueue queue) {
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
    }

    Region region(CallKind kind, String name, Buffer buffer) {
        if (!buffer.isOpen()) {
            throw new IllegalStateException(about(kind, name + " (" + buffer + ") is closed; allocate a new buffer"));
        }
        Region region = Internals.region(buffer);
        Allocation allocation = region.allocation();
        Context context = allocation.isOnDevice() ? allocation.context() : null;
        checkPlace(kind, name, context == null ? HOST : context.ordinal(), "allocate()");
        return region;
    }

    void checkPlace(CallKind kind, String name, int found, String factory) {
        if (found != device) {
            throw refusal(
                    kind,
                    name + " is on " + place(found) + " but this rank works on " + place(device)
                            + "; get one from the communicator's " + factory);
        }
    }

    /** Checks that {@code whole} is so many times {@code part}, and overlaps it only in this rank's own part. */
    private long checkParts(CallKind kind, String partName, Buffer part, String wholeName, Buffer whole, int parts) {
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

    IllegalArgumentException refusal(CallKind kind, String problem) {
        return new IllegalArgumentException(about(kind, problem));
    }

    private String about(CallKind kind, String problem) {
        return (method == null ? kind.method() : method) + " on rank " + rank + ": " + problem;
    }
}
