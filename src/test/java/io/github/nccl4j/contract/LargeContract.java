package io.github.nccl4j.contract;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.testing.Inputs;
import io.github.nccl4j.testing.Reference;
import io.github.nccl4j.testing.TiledBuffers;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sizes at which every FIFO wraps many times, and at which 32-bit offsets would. */
public abstract class LargeContract {
    protected abstract Fixture fixture();

    /** Returns the size of each rank's larger buffer. */
    protected abstract long bytes();

    @ParameterizedTest
    @ValueSource(ints = {2, 3, 4, 8})
    void everyTypeAndReductionMatchesTheReferenceWhenLarge(int ranks) {
        assumeTrue(fixture().isRing() || ranks != 3, "libnccl may fuse an average's inexact product with its sum");
        run(ranks, comm -> {
            for (DataType type : Reference.TYPES) {
                long count = bytes() / type.bytes();
                long part = count / ranks;
                try (Buffer send = comm.allocate(type, count);
                        Buffer recv = comm.allocate(type, count)) {
                    for (ReduceOp op : Reference.OPS) {
                        Inputs inputs = new Inputs(type, op, ranks, op.name().hashCode());
                        long[] expected = inputs.reduced(TiledBuffers.PERIOD);
                        String what = type + " " + op + " on rank " + comm.rank() + " of " + ranks;
                        TiledBuffers.fill(send, inputs.of(comm.rank(), TiledBuffers.PERIOD));

                        // recv holds the last reduction's result, which differs from this one's.
                        comm.allReduce(send, recv, op);
                        TiledBuffers.assertRepeats("allReduce " + what, recv, expected, 0);

                        Buffer whole = send.slice(0, part * ranks);
                        Buffer mine = send.slice(part * comm.rank(), part);
                        comm.reduceScatter(whole, mine, op);
                        comm.allGather(mine, whole);
                        TiledBuffers.assertRepeats("reduceScatter and allGather " + what, whole, expected, 0);
                    }
                }
            }
        });
    }

    @Test
    void aCountPastTwoToThe31Works() {
        Inputs inputs = new Inputs(DataType.INT8, ReduceOp.SUM, 2, 31);
        run(2, comm -> {
            try (Buffer buffer = comm.allocate(DataType.INT8, (1L << 31) + 12_345)) {
                TiledBuffers.fill(buffer, inputs.of(comm.rank(), TiledBuffers.PERIOD));
                comm.allReduce(buffer, buffer, ReduceOp.SUM);
                TiledBuffers.assertRepeats("rank " + comm.rank(), buffer, inputs.reduced(TiledBuffers.PERIOD), 0);
            }
        });
    }

    private void run(int ranks, Consumer<Communicator> body) {
        try (LocalRanks all = fixture().open(ranks)) {
            all.forEach(comm -> comm.device().ifPresent(TiledBuffers::prepare));
            all.run(body);
        }
    }
}
