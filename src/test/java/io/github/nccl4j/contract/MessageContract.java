package io.github.nccl4j.contract;

import static io.github.nccl4j.contract.LongBuffers.assertHolds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.Group;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.algorithm.RandomExchanges;
import io.github.nccl4j.contract.Case.Prepared;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.Barrier;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.model.Result;
import io.github.nccl4j.model.Send;
import io.github.nccl4j.testing.Elements;
import io.github.nccl4j.testing.Eventually;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the ring engine promises of messages and groups beyond what libnccl does. */
public abstract class MessageContract extends ExchangeContract {
    /** More than all FIFOs between two ranks hold. */
    private static final int LARGE = 300_000;

    @Override
    protected void meet(Communicator comm) {}

    private static Buffer large(Communicator comm, long value) {
        return LongBuffers.of(comm, LongStream.range(value, value + LARGE).toArray());
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3, 8})
    void everyOperationIsRightAtSizesThatWrapTheFifos(int ranks) {
        fixture().run(ranks, comm -> new RandomExchanges(comm, ranks, 400_000 / ranks).run(14));
    }

    @Test
    void aGroupMayHoldHundredsOfMessages() {
        fixture().run(3, comm -> {
            RandomExchanges exchanges = new RandomExchanges(comm, 1, 3000);
            exchanges.group(0, 150);
            exchanges.group(60, 600);
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void aGroupServesItsPeersInWhateverOrderTheyCome(int first) {
        int second = 3 - first;
        fixture().run(3, comm -> {
            try (Buffer buffer = large(comm, comm.rank());
                    Buffer token = LongBuffers.of(comm, 0)) {
                if (comm.rank() == 0) {
                    new Group()
                            .add(comm, new Send(buffer, 1))
                            .add(comm, new Send(buffer, 2))
                            .run();
                } else if (comm.rank() == first) {
                    comm.recv(buffer, 0);
                    comm.send(token, second);
                } else {
                    comm.recv(token, first);
                    comm.recv(buffer, 0);
                }
                assertHolds("recv", comm, buffer, LongStream.range(0, LARGE).toArray());
            }
        });
    }

    @Test
    void oneThreadAndOneStreamCarryBothRanksOfAnExchange() {
        try (LocalRanks ranks = fixture().open(2);
                Stream stream = ranks.get(0).newStream()) {
            List<Buffer> out =
                    ranks.stream().map(comm -> large(comm, comm.rank())).toList();
            List<Buffer> in = ranks.stream().map(comm -> large(comm, 9)).toList();
            Group group = new Group();
            for (Communicator comm : ranks) {
                group.add(comm, new Send(out.get(comm.rank()), 1 - comm.rank()), stream)
                        .add(comm, new Recv(in.get(comm.rank()), 1 - comm.rank()), stream);
            }
            group.enqueue();
            stream.synchronize();
            for (Communicator comm : ranks) {
                assertHolds("recv", comm, in.get(comm.rank()), Elements.read(out.get(1 - comm.rank())));
            }
            out.forEach(Buffer::close);
            in.forEach(Buffer::close);
        }
    }

    @Test
    void aMessageOutlivesItsSender() {
        try (LocalRanks ranks = fixture().open(3);
                Buffer buffer = LongBuffers.of(ranks.get(2), 0, 0)) {
            try (Buffer sent = LongBuffers.of(ranks.get(0), 4, 5)) {
                ranks.get(0).send(sent, 2);
            }
            ranks.get(0).close();
            ranks.get(2).recv(buffer, 0);
            assertHolds("recv", ranks.get(2), buffer, 4, 5);
            assertThatThrownBy(() -> ranks.get(1).recv(buffer, 0))
                    .isInstanceOf(CommunicationException.class)
                    .hasMessageContainingAll("rank 0", "has closed");
        }
    }

    @Test
    void aBarrierEndsOnlyWhenTheLastRankHasCome() {
        try (LocalRanks ranks = fixture().open(4)) {
            List<Request> early = ranks.stream()
                    .limit(3)
                    .map(comm -> comm.start(new Barrier()))
                    .toList();
            Eventually.pause(Duration.ofMillis(100));
            assertThat(early).noneMatch(Request::test);
            ranks.get(3).barrier();
            early.forEach(Request::await);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void fusedAllReducesHaveTheBitsOfSeparateOnes(int ranks) {
        fixture().run(ranks, comm -> {
            SplittableRandom random = new SplittableRandom(comm.rank());
            List<AllReduce> sums = IntStream.range(0, 40)
                    .mapToObj(i -> {
                        Buffer send = comm.allocate(DataType.FLOAT32, (long) i * i);
                        Elements.write(
                                send,
                                random.doubles(send.count())
                                        .mapToLong(value -> Elements.fromDouble(DataType.FLOAT32, value))
                                        .toArray());
                        return new AllReduce(send, comm.allocate(DataType.FLOAT32, (long) i * i), ReduceOp.AVG);
                    })
                    .toList();
            Group group = new Group();
            sums.forEach(sum -> group.add(comm, sum));
            group.run();
            for (AllReduce sum : sums) {
                comm.allReduce(sum.send(), sum.send(), ReduceOp.AVG);
                assertThat(Elements.read(sum.recv())).isEqualTo(Elements.read(sum.send()));
                sum.send().close();
                sum.recv().close();
            }
        });
    }

    @Test
    void ranksThatDisagreeSeeBothSides() {
        disagree((comm, buffer) -> comm.broadcast(buffer, buffer, comm.rank()), "root 0", "root 1");
        disagree((comm, buffer) -> comm.gather(buffer.slice(comm.rank(), 1), buffer, comm.rank()), "root 0", "root 1");
        disagree(
                (comm, buffer) -> {
                    if (comm.rank() == 0) {
                        comm.scatter(buffer, buffer.slice(0, 1), 0);
                    } else {
                        comm.barrier();
                    }
                },
                "(scatter of 1 INT64, root 0)",
                "(barrier)");
        disagree(
                (comm, buffer) -> comm.run(comm.rank() == 0 ? new Send(buffer, 1) : new Recv(buffer.slice(0, 1), 0)),
                "rank 1 is in a recv of 1 INT64",
                "rank 0 is in a send of 2 INT64");
        disagree(
                (comm, buffer) -> {
                    Buffer one = buffer.slice(0, 1);
                    Buffer other = buffer.slice(1, comm.rank());
                    new Group()
                            .add(comm, new AllReduce(one, one, ReduceOp.SUM))
                            .add(comm, new AllReduce(other, other, ReduceOp.SUM))
                            .run();
                },
                "ranks disagree");
    }

    private void disagree(BiConsumer<Communicator, Buffer> call, String... sides) {
        fixture().run(2, comm -> {
            try (Buffer buffer = LongBuffers.of(comm, 1, 2)) {
                assertThatThrownBy(() -> {
                            call.accept(comm, buffer);
                            comm.barrier();
                        })
                        .hasMessageContainingAll(sides)
                        .isInstanceOfSatisfying(
                                CommunicationException.class,
                                e -> assertThat(e.reason()).isEqualTo(Reason.MISMATCH));
            }
        });
    }

    @Test
    void aRecvWithoutASendTimesOutAndNamesThePeer() {
        try (LocalRanks ranks = fixture().open(3, Duration.ofSeconds(1));
                Buffer buffer = LongBuffers.of(ranks.get(0), 1)) {
            assertThat(ranks.get(0).attempt(new Recv(buffer, 2)))
                    .isInstanceOfSatisfying(Result.Failure.class, failure -> {
                        assertThat(failure.error()).hasMessageContaining("a recv of 1 INT64");
                        assertThat(failure.error().ranks()).containsExactly(2);
                    });
        }
    }

    @Test
    void aSendToTheRankItselfNeedsItsRecv() {
        fixture().run(2, comm -> {
            try (Prepared sum = Case.sum(10, 1).prepare(comm)) {
                Group group = new Group().add(comm, new Send(sum.send(), comm.rank()));
                RefusalContract.refused(comm, IllegalArgumentException.class, group::run, "give each send its recv");
                group.add(comm, new Recv(sum.recv().slice(0, 9), comm.rank()));
                RefusalContract.refused(comm, IllegalArgumentException.class, group::run, "use one count and type");
            }
        });
    }
}
