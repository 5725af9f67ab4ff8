package io.github.nccl4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.contract.Case.Collective;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.testing.Elements;
import io.github.nccl4j.testing.Reference;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What every engine computes. */
public abstract class ResultsContract {
    protected abstract Fixture fixture();

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 8})
    void everyTypeAndReductionMatchesTheReference(int ranks) {
        assumeTrue(fixture().isRing() || ranks != 3, "libnccl may fuse an average's inexact product with its sum");
        fixture().run(ranks, comm -> {
            SplittableRandom random = new SplittableRandom(ranks);
            for (DataType type : Reference.TYPES) {
                for (ReduceOp op : Reference.OPS) {
                    for (int count : new int[] {0, 1, random.nextInt(2, 6000)}) {
                        Case.of(Collective.ALL_REDUCE, type, op, count)
                                .placedBy(random)
                                .run(comm);
                    }
                    Case.of(Collective.REDUCE_SCATTER, type, op, random.nextInt(1, 700))
                            .placedBy(random)
                            .run(comm);
                }
                Case.of(Collective.ALL_GATHER, type, ReduceOp.SUM, random.nextInt(1, 700))
                        .placedBy(random)
                        .run(comm);
            }
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 8})
    void anyCountAndAnyAlignedAddressWork(int ranks) {
        int[] counts = {0, 1, 2, ranks + 1, 15, 16, 17, 127, 1024, 4099, 300_001 / ranks};
        DataType[] sizes = {DataType.UINT8, DataType.FLOAT16, DataType.FLOAT32, DataType.INT64};
        fixture().run(ranks, comm -> {
            SplittableRandom random = new SplittableRandom(ranks);
            for (Collective collective : Collective.values()) {
                for (int count : counts) {
                    DataType type = sizes[random.nextInt(sizes.length)];
                    Case.of(collective, type, ReduceOp.SUM, count)
                            .placedBy(random)
                            .run(comm);
                }
            }
        });
    }

    @Test
    void allRanksGetTheSameBitsRunAfterRun() {
        int count = 20_011;
        fixture().run(4, comm -> {
            for (DataType type : new DataType[] {DataType.FLOAT16, DataType.BFLOAT16, DataType.FLOAT32}) {
                try (Buffer send = comm.allocate(type, count);
                        Buffer all = comm.allocate(type, 4L * count)) {
                    Elements.write(
                            send,
                            new SplittableRandom(comm.rank())
                                    .doubles(count, -3, 3)
                                    .mapToLong(value -> Elements.fromDouble(type, value))
                                    .toArray());
                    Buffer mine = all.slice((long) comm.rank() * count, count);
                    comm.allReduce(send, mine, ReduceOp.SUM);
                    long[] first = Elements.read(mine);
                    assertThat(Arrays.stream(first).distinct().count()).isGreaterThan(500);
                    for (int run = 0; run < 3; run++) {
                        comm.allReduce(send, mine, ReduceOp.SUM);
                        comm.allGather(mine, all);
                        for (long rank = 0; rank < 4; rank++) {
                            Elements.assertSame(
                                    "rank " + rank, type, Elements.read(all.slice(rank * count, count)), first);
                        }
                    }
                }
            }
        });
    }

    @Test
    void aHalfPrecisionAverageDoesNotOverflowOnTheWay() {
        short large = Float.floatToFloat16(60_000);
        fixture().run(4, comm -> {
            try (Buffer buffer = comm.allocate(DataType.FLOAT16, 1)) {
                short[] values = {large};
                buffer.copyFrom(values);
                comm.allReduce(buffer, buffer, ReduceOp.AVG);
                buffer.copyTo(values);
                assertThat(Float.float16ToFloat(values[0])).isEqualTo(60_000);
            }
        });
    }
}
