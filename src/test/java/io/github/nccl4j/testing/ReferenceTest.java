package io.github.nccl4j.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.ReduceOp;
import java.util.Arrays;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The oracle, against results that are written out. */
class ReferenceTest {
    /** Rank r's input is 10 r + 1, 10 r + 2 and so on. The root is rank 1, and a message goes to rank 2. */
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "ALL_REDUCE     | [33] [33] [33]",
                "REDUCE_SCATTER | [33] [36] [39]",
                "REDUCE         | [] [33] []",
                "SCAN           | [1] [12] [33]",
                "EXCLUSIVE_SCAN | [0] [1] [12]",
                "BROADCAST      | [11] [11] [11]",
                "SCATTER        | [11] [12] [13]",
                "GATHER         | [] [1, 11, 21] []",
                "ALL_GATHER     | [1, 11, 21] [1, 11, 21] [1, 11, 21]",
                "ALL_TO_ALL     | [1, 11, 21] [2, 12, 22] [3, 13, 23]",
                "SEND           | [] [] [11]",
                "BARRIER        | [] [] []"
            })
    void eachOperationGivesEachRankItsOutput(Feature feature, String outputs) {
        CallSpec call = new CallSpec(feature, DataType.INT32, ReduceOp.SUM, 3, 1, 2, 1, 0);
        assertThat(IntStream.range(0, 3)
                        .mapToObj(rank -> Reference.output(call, rank, (from, index) -> 10L * from + index + 1))
                        .map(Arrays::toString)
                        .collect(Collectors.joining(" ")))
                .isEqualTo(outputs);
    }

    /** In FLOAT16, 2048 + 1 rounds back to 2048, so the sum is 2050 only if rank 0's term comes last. */
    @Test
    void aSegmentIsRoundedInTheOrderOfTheRingAndEndsAtItsOwner() {
        DataType half = DataType.FLOAT16;
        CallSpec call = CallSpec.of(Feature.ALL_REDUCE, half, ReduceOp.SUM, 3, 65);
        long[] sums = Reference.output(call, 2, (from, _) -> Elements.fromDouble(half, from == 0 ? 2048 : 1));
        assertThat(Elements.toDouble(half, sums[63])).isEqualTo(2050);
        assertThat(Elements.toDouble(half, sums[64])).isEqualTo(2048);
    }

    @Test
    void integersWrapAndHaveASignWhereTheirTypeDoes() {
        long[] values = {0xff, 0x03};
        assertThat(Reference.reduce(DataType.UINT8, ReduceOp.SUM, values)).isEqualTo(2);
        assertThat(Reference.reduce(DataType.UINT8, ReduceOp.MAX, values)).isEqualTo(0xff);
        assertThat(Reference.reduce(DataType.INT8, ReduceOp.MAX, values)).isEqualTo(3);
        assertThat(Reference.reduce(DataType.INT8, BooleanOp.BITWISE_XOR, values))
                .isEqualTo(0xfc);
        assertThat(Reference.reduce(DataType.INT8, BooleanOp.LOGICAL_XOR, values))
                .isZero();
    }
}
