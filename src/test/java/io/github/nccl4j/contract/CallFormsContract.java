package io.github.nccl4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.contract.Case.Collective;
import io.github.nccl4j.contract.Case.Prepared;
import io.github.nccl4j.cuda.Event;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.testing.Elements;
import io.github.nccl4j.testing.Eventually;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;

/** The four ways to run an operation, and the order that streams keep. */
public abstract class CallFormsContract {
    protected abstract Fixture fixture();

    @Test
    void everyFormGivesTheSameResult() {
        fixture().run(4, comm -> {
            try (Stream stream = comm.newStream()) {
                for (Collective collective : Collective.values()) {
                    List<BiConsumer<Communicator, Prepared>> forms = List.of(
                            (c, p) -> named(c, collective, p),
                            (c, p) -> {
                                named(c, collective, p, stream);
                                stream.synchronize();
                            },
                            (c, p) -> {
                                c.enqueue(p.operation(), stream);
                                Eventually.await("the stream", stream::isDone);
                            },
                            (c, p) -> c.start(p.operation()).await(),
                            (c, p) -> Eventually.await("the request", c.start(p.operation())::test),
                            (c, p) -> c.start(p.operation()).future().join(),
                            (c, p) -> assertThat(c.attempt(p.operation()).isSuccess())
                                    .isTrue());
                    try (Prepared prepared = Case.of(collective, DataType.INT32, ReduceOp.MAX, 1001)
                            .prepare(comm)) {
                        for (BiConsumer<Communicator, Prepared> form : forms) {
                            prepared.reset();
                            form.accept(comm, prepared);
                            prepared.verify();
                        }
                    }
                }
            }
            assertThat(comm.asyncError()).isEmpty();
        });
    }

    private static void named(Communicator comm, Collective collective, Prepared buffers) {
        switch (collective) {
            case ALL_REDUCE -> comm.allReduce(buffers.send(), buffers.recv(), ReduceOp.MAX);
            case REDUCE_SCATTER -> comm.reduceScatter(buffers.send(), buffers.recv(), ReduceOp.MAX);
            case ALL_GATHER -> comm.allGather(buffers.send(), buffers.recv());
        }
    }

    private static void named(Communicator comm, Collective collective, Prepared buffers, Stream stream) {
        switch (collective) {
            case ALL_REDUCE -> comm.allReduce(buffers.send(), buffers.recv(), ReduceOp.MAX, stream);
            case REDUCE_SCATTER -> comm.reduceScatter(buffers.send(), buffers.recv(), ReduceOp.MAX, stream);
            case ALL_GATHER -> comm.allGather(buffers.send(), buffers.recv(), stream);
        }
    }

    @Test
    void oneCommunicatorKeepsItsOrderAcrossStreams() {
        int count = 50_000;
        fixture().run(2, comm -> {
            try (Buffer buffer = comm.allocate(DataType.INT64, count);
                    Stream first = comm.newStream();
                    Stream second = comm.newStream()) {
                long[] values = new long[count];
                Arrays.setAll(values, i -> i + comm.rank());
                buffer.copyFrom(values);
                // Each sum doubles the last one's result, and nothing but the communicator orders them.
                for (int i = 0; i < 30; i++) {
                    comm.allReduce(buffer, buffer, ReduceOp.SUM, i % 2 == 0 ? first : second);
                }
                comm.allReduce(buffer, buffer, ReduceOp.SUM);
                Arrays.setAll(values, i -> (2L * i + 1) << 30);
                Elements.assertSame("the sums", DataType.INT64, Elements.read(buffer), values);
            }
        });
    }

    @Test
    void copiesAndEventsAreOrderedWithCollectives() {
        fixture().run(2, comm -> {
            try (Prepared prepared = Case.sum(40_000, 1).prepare(comm);
                    Buffer in = comm.allocate(DataType.FLOAT32, 40_000);
                    Buffer out = comm.allocate(DataType.FLOAT32, 40_000);
                    Stream work = comm.newStream();
                    Stream after = comm.newStream()) {
                if (comm.rank() == 1) {
                    Eventually.pause(Duration.ofMillis(50));
                }
                try (Event start = work.recordEvent()) {
                    in.copyFrom(prepared.send(), work);
                    comm.allReduce(in, out, ReduceOp.SUM, work);
                    try (Event end = work.recordEvent()) {
                        after.waitFor(end);
                        prepared.recv().copyFrom(out, after);
                        after.synchronize();
                        assertThat(end.isDone()).isTrue();
                        assertThat(end.elapsedSince(start)).isPositive();
                    }
                }
                prepared.verify();
            }
        });
    }

    @Test
    void thousandsOfCallsMayBeEnqueuedWithoutAWait() {
        assumeTrue(!fixture().isTimeSliced(), "would take minutes");
        fixture().run(2, comm -> {
            try (Buffer one = comm.allocate(DataType.UINT64, 1);
                    Stream stream = comm.newStream()) {
                one.copyFrom(new long[] {comm.rank() + 5});
                if (comm.rank() == 1) {
                    Eventually.pause(Duration.ofMillis(100));
                }
                for (int i = 0; i < 3000; i++) {
                    comm.allReduce(one, one, i % 100 == 99 ? ReduceOp.SUM : ReduceOp.MAX, stream);
                }
                stream.synchronize();
                assertThat(Elements.read(one)).containsExactly(6L << 30);
            }
        });
    }

    @Test
    void requestsEndInTheOrderOfTheirCalls() {
        fixture().run(4, comm -> {
            List<Prepared> cases = new ArrayList<>();
            List<Request> requests = new ArrayList<>();
            for (int i = 0; i < 5; i++) {
                cases.add(Case.sum(3000 + i, i).prepare(comm));
                requests.add(comm.start(cases.get(i).operation()));
            }
            requests.getLast().await();
            assertThat(requests).allMatch(Request::test);
            cases.forEach(Prepared::verify);
            cases.forEach(Prepared::close);
        });
    }

    @Test
    void twoCommunicatorsRunSideBySideOnTwoStreams() {
        try (LocalRanks first = fixture().open(4);
                LocalRanks second = fixture().open(4)) {
            first.run(a -> {
                Communicator b = second.get(a.rank());
                try (Prepared forA = Case.sum(200_000, 1).prepare(a);
                        Prepared forB = Case.sum(150_000, 2).prepare(b);
                        Stream streamA = a.newStream();
                        Stream streamB = b.newStream()) {
                    for (int i = 0; i < 10; i++) {
                        a.enqueue(forA.operation(), streamA);
                        b.enqueue(forB.operation(), streamB);
                    }
                    streamA.synchronize();
                    streamB.synchronize();
                    forA.verify();
                    forB.verify();
                }
            });
        }
    }
}
