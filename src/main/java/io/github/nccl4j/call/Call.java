package io.github.nccl4j.call;

import io.github.nccl4j.memory.Region;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.stream.CudaQueue;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A validated operation, as engines take it. Each rank fills one again for every call, so that a call allocates nothing;
 * an engine that keeps it takes a {@link #copy}.
 */
public final class Call {
    private CallKind kind = CallKind.ALL_REDUCE;
    private DataType type = DataType.INT8;
    private Reduction reduction = ReduceOp.SUM;
    private int root;
    private long count;
    private long bytes;
    private long number;
    private int fused;
    private int digest;
    private long stamps;
    private @Nullable Region send;
    private @Nullable Region recv;
    private @Nullable Operation detail;
    private @Nullable Composition composition;
    private final List<Call> alone = List.of(this);

    /** What a composed call, and each call that is made for it, is part of. */
    private record Composition(Feature feature, List<ComposedStep> steps, boolean opening) {}

    @SuppressWarnings("ReferenceEquality")
    public void set(
            CallKind kind,
            DataType type,
            Reduction reduction,
            int root,
            long count,
            @Nullable Region send,
            @Nullable Region recv) {
        // Storing a reference in an old object costs a fence, and these seldom change.
        if (this.kind != kind || this.type != type || this.reduction != reduction) {
            this.kind = kind;
            this.type = type;
            this.reduction = reduction;
        }
        this.root = root;
        this.count = count;
        this.bytes = count * type.bytes();
        this.send = send;
        this.recv = recv;
        this.detail = null;
        this.composition = null;
        this.number = 0;
        this.fused = 0;
        this.stamps = 0;
    }

    /** Makes this a composed call. */
    public void setComposed(ComposedOperation operation, List<ComposedStep> steps) {
        set(CallKind.COMPOSED, operation.type(), operation.op(), operation.root(), operation.count(), null, null);
        bytes = 0;
        composition = new Composition(operation.feature(), steps, false);
    }

    public List<ComposedStep> steps() {
        return Objects.requireNonNull(composition).steps();
    }

    /** Returns a copy of a composed call that only begins it. */
    public Call opening() {
        Call copy = copy();
        copy.composition = new Composition(Objects.requireNonNull(composition).feature(), List.of(), true);
        return copy;
    }

    /** Returns the sends and recvs of one of a composed call's steps. */
    public List<Call> messages(ComposedStep.Exchange exchange) {
        List<Call> messages = new ArrayList<>();
        exchange.sends().forEach(part -> messages.add(message(CallKind.SEND, part)));
        exchange.recvs().forEach(part -> messages.add(message(CallKind.RECV, part)));
        return messages;
    }

    private Call message(CallKind half, PeerRegion part) {
        Call message = new Call();
        Region source = half == CallKind.SEND ? part.region() : null;
        Region target = half == CallKind.RECV ? part.region() : null;
        message.set(half, type, ReduceOp.SUM, part.peer(), part.region().bytes() / type.bytes(), source, target);
        message.composition = composition;
        return message;
    }

    public void setDetail(Operation detail) {
        this.detail = detail;
    }

    public void setNumber(long number) {
        this.number = number;
    }

    /** Makes this call's header stand for the calls that follow it in the list too. It is the list's first. */
    public void lead(List<Call> calls) {
        fused = calls.size() - 1;
        digest = 0;
        for (Call call : calls) {
            digest = Long.hashCode((digest + call.count) * 0x9E3779B97F4A7C15L);
        }
    }

    /** Asks a ring kernel for the device's clock at its start and end, in two words of pinned memory. */
    public void setStamps(long address) {
        stamps = address;
    }

    public long stamps() {
        return stamps;
    }

    /** Lets go of the buffers, so that a leaked one can be noticed. */
    public void clear() {
        send = null;
        recv = null;
        detail = null;
        composition = null;
    }

    public Call copy() {
        Call copy = new Call();
        copy.set(kind, type, reduction, root, count, send, recv);
        copy.bytes = bytes;
        copy.detail = detail;
        copy.composition = composition;
        copy.number = number;
        copy.stamps = stamps;
        return copy;
    }

    /** Returns a batch of this call alone, without allocating. */
    public List<Call> alone() {
        return alone;
    }

    /** Returns the name that users know it by. */
    public String method() {
        return kind == CallKind.COMPOSED && composition != null
                ? Features.method(composition.feature())
                : kind.method();
    }

    /** Returns whether the numbered call has completed once this has. */
    public boolean completes() {
        return number != 0 && (composition == null || !composition.opening());
    }

    public CallKind kind() {
        return kind;
    }

    public DataType type() {
        return type;
    }

    /** Has no meaning unless the kind reduces. Every custom reduction is a sum. */
    public ReduceOp op() {
        return reduction instanceof ReduceOp op ? op : ReduceOp.SUM;
    }

    public Reduction reduction() {
        return reduction;
    }

    /** Returns the root or the peer, and 0 for a kind that has neither. */
    public int root() {
        return root;
    }

    /** Returns the descriptor of a one-sided or a configured call, which says more than the other fields can. */
    public @Nullable Operation detail() {
        return detail;
    }

    /** Returns the count as NCCL takes it: that of one rank's part. */
    public long count() {
        return count;
    }

    /** Returns a collective's place among the rank's collectives, from 1, and 0 for any other call. */
    public long number() {
        return number;
    }

    /** Returns the size of one rank's part, or 0 for a composed call, whose steps move its data. */
    public long bytes() {
        return bytes;
    }

    public Region send() {
        return Objects.requireNonNull(send);
    }

    public Region recv() {
        return Objects.requireNonNull(recv);
    }

    /** Returns the address to read from, or null's if this rank reads nothing. */
    public MemorySegment sendPointer() {
        return send == null ? MemorySegment.NULL : send.pointer();
    }

    public MemorySegment recvPointer() {
        return recv == null ? MemorySegment.NULL : recv.pointer();
    }

    /** Returns the host memory to read from, which is empty if this rank reads nothing. */
    public MemorySegment sendSegment() {
        return send == null ? MemorySegment.NULL : send.segment();
    }

    public MemorySegment recvSegment() {
        return recv == null ? MemorySegment.NULL : recv.segment();
    }

    /** Keeps the buffers' memory until {@link #release}, or throws and keeps none. */
    public void hold() {
        Region either = send == null ? recv : send;
        if (either != null) {
            either.holdWith(recv == null ? either : recv);
        }
    }

    public void release() {
        Region either = send == null ? recv : send;
        if (either != null) {
            either.releaseWith(recv == null ? either : recv);
        }
    }

    /** Ties the buffers to the piece of work that the queue has begun. */
    public void useOn(CudaQueue queue) {
        if (send != null) {
            send.useOn(queue);
        }
        if (recv != null) {
            recv.useOn(queue);
        }
    }

    /** Returns {@link CallHeader#signature}. */
    public long signature() {
        return composition == null
                ? CallHeader.signature(kind, type, op(), fused, fused == 0 ? root : digest)
                : CallHeader.composedSignature(kind, type, reduction, composition.feature(), root);
    }

    public CallHeader header() {
        return new CallHeader(number, count, signature());
    }

    @Override
    public String toString() {
        return kind.isCollective() || kind.isMessage() ? header().describe(kind == CallKind.RECV) : kind.method();
    }
}
