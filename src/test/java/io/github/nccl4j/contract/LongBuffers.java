package io.github.nccl4j.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.testing.Elements;

/** Small buffers of INT64. */
final class LongBuffers {
    private LongBuffers() {}

    static Buffer of(Communicator comm, long... values) {
        Buffer buffer = comm.allocate(DataType.INT64, values.length);
        buffer.copyFrom(values);
        return buffer;
    }

    static void assertHolds(String what, Communicator comm, Buffer buffer, long... expected) {
        Elements.assertSame(what + " on " + comm, DataType.INT64, Elements.read(buffer), expected);
    }

    /** Asserts what the ranks' values add up to. */
    static void assertSum(Communicator comm, long value, long expected) {
        try (Buffer buffer = of(comm, value)) {
            comm.allReduce(buffer, buffer, ReduceOp.SUM);
            assertThat(Elements.read(buffer)).as("the sum on %s", comm).containsExactly(expected);
        }
    }
}
