package io.github.nccl4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.cuda.Graph;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.AllGatherV;
import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ExclusiveScan;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.Parts;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.model.Scan;
import io.github.nccl4j.testing.CallSpec;
import io.github.nccl4j.testing.Reference;
import java.util.List;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The results of the hybrid mode's operations. */
public abstract class ComposedContract {
    private static final List<Feature> VARIABLE =
            List.of(Feature.GATHER_V, Feature.SCATTER_V, Feature.ALL_GATHER_V, Feature.ALL_TO_ALL_V);

    private static final List<Feature> SCANS = List.of(Feature.SCAN, Feature.EXCLUSIVE_SCAN);
    private static final List<Feature> FOLDS =
            List.of(Feature.ALL_REDUCE, Feature.REDUCE, Feature.REDUCE_SCATTER, Feature.SCAN, Feature.EXCLUSIVE_SCAN);

    protected abstract Fixture fixture();

    private void run(int ranks, Consumer<Communicator> body) {
        assumeTrue(fixture().isRing() || ranks == 4, "a libnccl communicator takes seconds to make");
        fixture().run(ranks, body);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3, 4})
    void partsOfAnySizeArriveWhereTheyBelong(int ranks) {
        run(ranks, comm -> {
            Random random = new Random(ranks);
            for (Feature feature : VARIABLE) {
                for (int count : new int[] {0, 1, 9, 300, 40_000}) {
                    DataType type = Reference.TYPES.get(random.nextInt(Reference.TYPES.size()));
                    Trial.run(comm, feature, type, ReduceOp.SUM, count, random.nextLong());
                }
            }
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3, 4})
    void everyLogicalAndBitwiseReductionWorksOnEveryWidth(int ranks) {
        run(ranks, comm -> {
            Random random = new Random(ranks);
            int turn = 0;
            for (BooleanOp op : BooleanOp.values()) {
                for (DataType type : Reference.TYPES.subList(0, 6)) {
                    Trial.run(comm, FOLDS.get(turn++ % FOLDS.size()), type, op, random.nextInt(700), random.nextLong());
                }
                Trial.run(comm, Feature.EXCLUSIVE_SCAN, DataType.UINT8, op, 50, random.nextLong());
            }
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 4})
    void scansHaveTheBitsOfALoopOverTheRanks(int ranks) {
        run(ranks, comm -> {
            Random random = new Random(ranks);
            for (DataType type : Reference.TYPES) {
                for (ReduceOp op : List.of(ReduceOp.SUM, ReduceOp.PROD, ReduceOp.MIN, ReduceOp.MAX)) {
                    for (Feature scan : SCANS) {
                        Trial.run(comm, scan, type, op, random.nextInt(1, 600), random.nextLong());
                    }
                }
            }
        });
    }

    @Test
    void countsBelowTheNumberOfRanksWork() {
        run(4, comm -> {
            for (Feature feature : FOLDS) {
                for (int count : new int[] {0, 1, 33}) {
                    Trial.run(comm, feature, DataType.INT32, BooleanOp.BITWISE_XOR, count, count);
                }
            }
        });
    }

    @Test
    void dataLargerThanTheScratchGoesInRounds() {
        assumeFalse(fixture().isTimeSliced(), "would take minutes");
        run(4, comm -> {
            int part = (comm.device().isPresent() ? 600_000 : 150_000) + 3;
            Reference.Input input = (rank, index) -> ((long) index << 4) | (1L << rank);
            long[] own = IntStream.range(0, 4 * part)
                    .mapToLong(index -> input.element(comm.rank(), index))
                    .toArray();
            try (Buffer send = LongBuffers.of(comm, own);
                    Buffer recv = comm.allocate(DataType.INT64, own.length)) {
                long[] expected = new long[own.length];
                BiConsumer<Feature, Reduction> check = (feature, op) -> {
                    int count = feature == Feature.REDUCE_SCATTER ? part : own.length;
                    CallSpec call = new CallSpec(feature, DataType.INT64, op, 4, 2, 0, count, 0);
                    long[] output = Reference.output(call, comm.rank(), input);
                    System.arraycopy(output, 0, expected, 0, output.length);
                    LongBuffers.assertHolds(call.toString(), comm, recv, expected);
                };
                comm.reduceScatter(send, recv.slice(0, part), BooleanOp.BITWISE_OR);
                check.accept(Feature.REDUCE_SCATTER, BooleanOp.BITWISE_OR);
                comm.allReduce(send, recv, BooleanOp.BITWISE_XOR);
                check.accept(Feature.ALL_REDUCE, BooleanOp.BITWISE_XOR);
                comm.reduce(send, recv, BooleanOp.BITWISE_AND, 2);
                check.accept(Feature.REDUCE, BooleanOp.BITWISE_AND);
                comm.run(new ExclusiveScan(send, recv, ReduceOp.SUM));
                check.accept(Feature.EXCLUSIVE_SCAN, ReduceOp.SUM);
                recv.copyFrom(send);
                comm.run(new Scan(recv, recv, BooleanOp.BITWISE_OR));
                check.accept(Feature.SCAN, BooleanOp.BITWISE_OR);
            }
        });
    }

    @Test
    void theyKeepTheirOrderAmongNativeCallsOnAnyStreamAndTakeOneNumberEach() {
        run(4, comm -> {
            try (Buffer value = LongBuffers.of(comm, 1);
                    Stream first = comm.newStream();
                    Stream second = comm.newStream()) {
                long calls = comm.callCount();
                for (int i = 0; i < 5; i++) {
                    comm.enqueue(new Scan(value, value, ReduceOp.SUM), first);
                    comm.allReduce(value, value, ReduceOp.SUM, second);
                    comm.allReduce(value, value, BooleanOp.BITWISE_OR, i % 2 == 0 ? first : second);
                }
                first.synchronize();
                LongBuffers.assertHolds("ten times the last, five times over", comm, value, 100_000);
                assertThat(comm.callCount()).isEqualTo(calls + 15);
            }
        });
    }

    @Test
    void aGraphReplaysThemEvenAfterTheScratchHasGrown() {
        assumeFalse(fixture().equals(Fixture.HOST_HYBRID), "host streams have no graphs");
        run(4, comm -> {
            try (Buffer value = LongBuffers.of(comm, 1);
                    Buffer all = comm.allocate(DataType.INT64, 4);
                    Stream stream = comm.newStream()) {
                Runnable body = () -> {
                    comm.enqueue(new Scan(value, value, ReduceOp.SUM), stream);
                    comm.enqueue(new AllGatherV(value, all, Parts.of(1, 1, 1, 1).at(3, 2, 1, 0)), stream);
                };
                body.run();
                stream.synchronize();
                try (Graph graph = stream.capture(body)) {
                    graph.launch(stream);
                    Trial.run(comm, Feature.SCAN, DataType.INT64, ReduceOp.SUM, 20_000, 1);
                    graph.launch(stream);
                    stream.synchronize();
                }
                LongBuffers.assertHolds("three scans of ones", comm, all, 20, 10, 4, 1);
            }
        });
    }
}
