package io.github.nccl4j.engine;

import io.github.nccl4j.memory.Region;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.stream.CudaQueue;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A validated operation, as engines take it. Each rank fills one again for every call, so that a call allocates nothing;
 * an engine that keeps it takes a {@link #copy}.
 */
public final class Call {
    private Kind kind = Kind.ALL_REDUCE;
    private DataType type = DataType.INT8;
    private Reduction reduction = ReduceOp.SUM;
    private int root;
    private long count;
    private long number;
    private @Nullable Region send;
    private @Nullable Region recv;
    private @Nullable Operation detail;

    void set(
            Kind kind,
            DataType type,
            Reduction reduction,
            int root,
            long count,
            @Nullable Region send,
            @Nullable Region recv) {
        this.kind = kind;
        this.type = type;
        this.reduction = reduction;
        this.root = root;
        this.count = count;
        this.send = send;
        this.recv = recv;
        this.detail = null;
    }

    void setDetail(Operation detail) {
        this.detail = detail;
    }

    public void setNumber(long number) {
        this.number = number;
    }

    /** Lets go of the buffers, so that a leaked one can be noticed. */
    public void clear() {
        send = null;
        recv = null;
        detail = null;
    }

    public Call copy() {
        Call copy = new Call();
        copy.set(kind, type, reduction, root, count, send, recv);
        copy.detail = detail;
        copy.number = number;
        return copy;
    }

    public Kind kind() {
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

    /** Returns the call's place among the rank's calls, from 1. */
    public long number() {
        return number;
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

    /** Ties the buffers to the piece of work that the queue has begun. */
    public void useOn(CudaQueue queue) {
        if (send != null) {
            send.useOn(queue);
        }
        if (recv != null) {
            recv.useOn(queue);
        }
    }

    /** Returns {@link Header#signature}. */
    public long signature() {
        return Header.signature(kind, type, op()) | (long) root << 32;
    }

    public Header header() {
        return new Header(number, count, signature());
    }

    public String describe() {
        return kind.isCollective() ? header().describe() : kind.method();
    }
}
