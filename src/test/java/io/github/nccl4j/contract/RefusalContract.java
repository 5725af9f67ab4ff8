package io.github.nccl4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.error.AllocationException;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** Bad arguments are refused before anything starts, and all ranks refused alike can go on. */
public abstract class RefusalContract {
    protected abstract Fixture fixture();

    @Test
    void badBuffersAreRefusedAndTheCommunicatorStaysUsable() {
        fixture().run(4, comm -> {
            int rank = comm.rank();
            try (Buffer small = comm.allocate(DataType.FLOAT32, 256);
                    Buffer large = comm.allocate(DataType.FLOAT32, 1024);
                    Buffer ints = comm.allocate(DataType.INT32, 256)) {
                Buffer closed = comm.allocate(DataType.FLOAT32, 512);
                Buffer ofClosed = closed.slice(0, 256);
                closed.close();
                Class<IllegalArgumentException> bad = IllegalArgumentException.class;

                refused(
                        comm,
                        bad,
                        () -> comm.allGather(small, large.slice(0, 1000)),
                        "allGather on rank " + rank + ": recv holds 1,000 FLOAT32 but 4 ranks × 256 need 1,024");
                refused(
                        comm,
                        bad,
                        () -> comm.reduceScatter(small, small, ReduceOp.SUM),
                        "send holds 256 FLOAT32 but 4 ranks");
                refused(
                        comm,
                        bad,
                        () -> comm.allReduce(large, small, ReduceOp.SUM),
                        "recv holds 256 FLOAT32 but send holds 1,024");
                refused(
                        comm,
                        bad,
                        () -> comm.allReduce(small, ints, ReduceOp.SUM),
                        "send holds FLOAT32 but recv holds INT32");
                refused(
                        comm,
                        bad,
                        () -> comm.allReduce(large.slice(0, 256), large.slice(255, 256), ReduceOp.SUM),
                        "overlap");
                refused(
                        comm,
                        bad,
                        () -> comm.allGather(large.slice((rank + 1) % 4 * 256L, 256), large),
                        "pass recv.slice(" + rank * 256 + ", 256) as send");
                refused(comm, bad, () -> comm.reduceScatter(large, large.slice(1, 256), ReduceOp.SUM), "overlap");
                refused(comm, bad, () -> comm.attempt(new AllReduce(small, ints, ReduceOp.SUM)), "one type");
                refused(comm, bad, () -> comm.start(new AllReduce(small, ints, ReduceOp.SUM)), "one type");
                refused(
                        comm,
                        IllegalStateException.class,
                        () -> comm.allReduce(closed, closed, ReduceOp.SUM),
                        "is closed");
                refused(
                        comm,
                        IllegalStateException.class,
                        () -> comm.allReduce(small, ofClosed, ReduceOp.SUM),
                        "is closed");
                refused(
                        comm,
                        NullPointerException.class,
                        () -> comm.allReduce(small, null, ReduceOp.SUM),
                        "recv is null");
                refused(comm, NullPointerException.class, () -> comm.run(null), "is null");
            }
        });
    }

    @Test
    void badStreamsAreRefusedAndTheCommunicatorStaysUsable() {
        fixture().run(2, comm -> {
            try (Buffer buffer = comm.allocate(DataType.FLOAT32, 8)) {
                Stream closed = comm.newStream();
                closed.close();
                refused(
                        comm,
                        IllegalStateException.class,
                        () -> comm.allReduce(buffer, buffer, ReduceOp.SUM, closed),
                        "stream is closed");
                refused(
                        comm,
                        NullPointerException.class,
                        () -> comm.allReduce(buffer, buffer, ReduceOp.SUM, null),
                        "stream is null");
            }
        });
    }

    @Test
    void runningOutOfMemoryIsAnErrorThatChangesNothing() {
        fixture()
                .run(
                        2,
                        comm -> refused(
                                comm,
                                AllocationException.class,
                                () -> comm.allocate(DataType.FLOAT64, 1L << 42),
                                "35,184,372,088,832 bytes"));
    }

    @Test
    void aClosedCommunicatorRefusesCallsAndClosesAgainQuietly() {
        fixture().run(2, comm -> {
            try (Buffer buffer = comm.allocate(DataType.FLOAT32, 8)) {
                comm.close();
                comm.close();
                comm.abort();
                assertThatThrownBy(() -> comm.allReduce(buffer, buffer, ReduceOp.SUM))
                        .isInstanceOf(IllegalStateException.class)
                        .hasMessageContaining("rank " + comm.rank() + " is closed");
                assertThat(comm.asyncError()).isEmpty();
            }
        });
    }

    /** Asserts the refusal, and that the next call gives the right result. */
    public static void refused(
            Communicator comm, Class<? extends Exception> type, ThrowingCallable call, String message) {
        assertThatThrownBy(call).isInstanceOf(type).hasMessageContaining(message);
        Case.sum(100, 1).run(comm);
    }
}
