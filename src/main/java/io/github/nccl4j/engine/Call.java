package io.github.nccl4j.engine;

import io.github.nccl4j.memory.Region;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A validated operation, as engines take it. Each rank fills one again for every call, so that a call allocates nothing;
 * an engine that keeps it takes a {@link #copy}.
 */
public final class Call {
    private Kind kind = Kind.ALL_REDUCE;
    private DataType type = DataType.INT8;
    private ReduceOp op = ReduceOp.SUM;
    private long count;
    private long number;
    private @Nullable Region send;
    private @Nullable Region recv;

    void set(Kind kind, DataType type, ReduceOp op, long count, Region send, Region recv) {
        this.kind = kind;
        this.type = type;
        this.op = op;
        this.count = count;
        this.send = send;
        this.recv = recv;
    }

    public void setNumber(long number) {
        this.number = number;
    }

    /** Lets go of the buffers, so that a leaked one can be noticed. */
    public void clear() {
        send = null;
        recv = null;
    }

    public Call copy() {
        Call copy = new Call();
        copy.set(kind, type, op, count, send(), recv());
        copy.number = number;
        return copy;
    }

    public Kind kind() {
        return kind;
    }

    public DataType type() {
        return type;
    }

    /** Has no meaning unless the kind reduces. */
    public ReduceOp op() {
        return op;
    }

    /** Returns the count as NCCL takes it: the smaller buffer's. */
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

    /** Returns {@link Header#signature}. */
    public long signature() {
        return Header.signature(kind, type, op);
    }

    public Header header() {
        return new Header(number, count, signature());
    }
}
