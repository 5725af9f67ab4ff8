package io.github.nccl4j.tuning;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.Group;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.contract.Fixture;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.spi.Tuner.Collective;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What holds for a tuner on host memory and on a GPU. */
abstract class TunerContract {
    private static final int MOST = 60_000;

    protected abstract LocalRanks open(int ranks, Config config);

    protected static Config.Builder config() {
        return Config.builder().engine(Engine.RING).timeout(Fixture.PATIENT);
    }

    /** Picks anything within the bounds, and the same on all ranks. */
    static Tuner.Advisor atRandom(Tuner.Rank rank) {
        return (collective, bytes) -> {
            SplittableRandom random =
                    new SplittableRandom(bytes + collective.name().hashCode());
            return new Choice(
                    random.nextInt(1 + (random.nextBoolean() ? rank.maxChannels() : Math.min(3, rank.maxChannels()))),
                    32 * random.nextInt(1 + rank.maxThreads() / 32),
                    128 * random.nextInt(1 + (random.nextBoolean() ? rank.maxSliceBytes() / 128 : 8)));
        };
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void noChoiceChangesABit(int ranks) {
        Map<Integer, List<Integer>> plain = results(ranks, config().build());
        assertThat(plain.get(0)).hasSizeGreaterThan(50);
        assertThat(results(
                        ranks, config().plugin((Tuner) TunerContract::atRandom).build()))
                .isEqualTo(plain);
    }

    /** Returns each rank's digests of its outputs. */
    private Map<Integer, List<Integer>> results(int size, Config config) {
        Map<Integer, List<Integer>> results = new ConcurrentHashMap<>();
        try (LocalRanks ranks = open(size, config)) {
            ranks.run(comm -> results.put(comm.rank(), results(comm)));
        }
        return results;
    }

    private static List<Integer> results(Communicator comm) {
        SplittableRandom shared = new SplittableRandom(7);
        SplittableRandom own = new SplittableRandom(comm.rank());
        float[] values = new float[MOST * comm.size()];
        for (int i = 0; i < values.length; i++) {
            values[i] = own.nextFloat();
        }
        List<Integer> digests = new ArrayList<>();
        try (Buffer send = comm.allocate(DataType.FLOAT32, values.length);
                Buffer recv = comm.allocate(DataType.FLOAT32, values.length)) {
            send.copyFrom(values);
            recv.copyFrom(values);
            for (int round = 0; round < 72; round++) {
                int count = shared.nextInt(1 + (MOST >> shared.nextInt(12)));
                int root = shared.nextInt(comm.size());
                long whole = (long) count * comm.size();
                switch (round % 6) {
                    case 0 -> comm.allReduce(send.slice(0, count), recv.slice(0, count), ReduceOp.SUM);
                    case 1 -> comm.reduceScatter(send.slice(0, whole), recv.slice(0, count), ReduceOp.SUM);
                    case 2 -> comm.allGather(send.slice(0, count), recv.slice(0, whole));
                    case 3 -> comm.broadcast(send.slice(0, count), recv.slice(0, count), root);
                    case 4 -> comm.reduce(send.slice(0, count), recv.slice(0, count), ReduceOp.SUM, root);
                    default -> fused(comm, send, recv, count / 2, count / 4, 5, count / 8);
                }
                recv.copyTo(values);
                digests.add(Arrays.hashCode(values));
            }
        }
        return digests;
    }

    protected static void fused(Communicator comm, Buffer send, Buffer recv, int... counts) {
        Group group = new Group();
        long at = 0;
        for (int count : counts) {
            group.add(comm, new AllReduce(send.slice(at, count), recv.slice(at, count), ReduceOp.SUM));
            at += count;
        }
        group.run();
    }

    @Test
    void aTunerHearsThePlanAndEachQuestionOnce() {
        Queue<Tuner.Rank> opened = new ConcurrentLinkedQueue<>();
        Queue<String> asked = new ConcurrentLinkedQueue<>();
        Tuner tuner = rank -> {
            opened.add(rank);
            return (collective, bytes) -> {
                asked.add(rank.rank() + " " + collective + " " + bytes);
                return Choice.DEFAULT;
            };
        };
        try (LocalRanks ranks = open(2, config().plugin(tuner).build())) {
            ranks.run(comm -> withBuffer(comm, buffer -> {
                for (int again = 0; again < 3; again++) {
                    comm.allReduce(buffer.slice(0, 100), buffer.slice(0, 100), ReduceOp.SUM);
                    comm.allGather(buffer.slice(0, 100), buffer.slice(100, 200));
                    comm.barrier();
                }
            }));
            assertThat(opened).hasSize(2).allSatisfy(rank -> {
                assertThat(rank.plan().edges())
                        .isEqualTo(ranks.getFirst().plan().edges());
                assertThat(rank.plan().memory())
                        .isEqualTo(ranks.getFirst().plan().memory());
                assertThat(rank.maxChannels())
                        .isEqualTo(rank.plan().edges().getFirst().channels());
            });
        }
        assertThat(asked)
                .containsExactlyInAnyOrder(
                        "0 ALL_REDUCE 400", "1 ALL_REDUCE 400", "0 ALL_GATHER 800", "1 ALL_GATHER 800");
    }

    @ParameterizedTest
    @ValueSource(ints = {100, MOST})
    void ranksThatChooseDifferentlyAllFail(int count) {
        Tuner tuner = rank -> (_, _) -> rank.rank() == 1 ? new Choice(1, 0, 128) : Choice.DEFAULT;
        assertAllFail(2, tuner, Reason.MISMATCH, "its tuner chose 1 channel, slices of 128 bytes", allReduce(count));
    }

    @Test
    void aChoiceOutOfBoundsIsAnErrorThatNamesTheBound() {
        assertRefused(rank -> new Choice(rank.maxChannels() + 1, 0, 0), "this communicator has only");
        assertRefused(rank -> new Choice(0, rank.maxThreads() + 32, 0), "threads");
        assertRefused(rank -> new Choice(0, 0, rank.maxSliceBytes() + 128), "slots hold");
    }

    @Test
    void anAdvisorThatThrowsOrAnswersNullFailsAllRanks() {
        assertRefused(_ -> null, "returned null");
        assertRefused(_ -> new Choice(0, 0, 100), "multiple of 128");
    }

    /** Only rank 1's tuner is at fault. */
    private void assertRefused(Function<Tuner.Rank, Choice> bad, String message) {
        Tuner tuner = rank -> (Collective _, long _) -> rank.rank() == 1 ? bad.apply(rank) : Choice.DEFAULT;
        assertAllFail(2, tuner, Reason.SYSTEM, message, allReduce(1000));
    }

    private static Consumer<Communicator> allReduce(int count) {
        return comm -> withBuffer(
                comm, buffer -> comm.allReduce(buffer.slice(0, count), buffer.slice(0, count), ReduceOp.SUM));
    }

    protected static void withBuffer(Communicator comm, Consumer<Buffer> body) {
        try (Buffer buffer = comm.allocate(DataType.FLOAT32, MOST)) {
            body.accept(buffer);
        }
    }

    protected final void assertAllFail(
            int size, Tuner tuner, Reason reason, String message, Consumer<Communicator> call) {
        try (LocalRanks ranks = open(size, config().plugin(tuner).build())) {
            ranks.run(comm -> assertThatThrownBy(() -> call.accept(comm))
                    .hasMessageContaining(message)
                    .isInstanceOfSatisfying(
                            CommunicationException.class,
                            failure -> assertThat(failure.reason()).isEqualTo(reason)));
        }
    }
}
