package io.github.nccl4j.algorithm;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.contract.Case;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.testing.CallSpec;
import io.github.nccl4j.testing.Elements;
import io.github.nccl4j.testing.Inputs;
import io.github.nccl4j.testing.Reference;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;

/** Checks that both executors share. They know the ring's order of reduction, so they can ask for exact bits. */
public final class RingBits {
    private static final double[] SPECIAL = {
        Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, 0.0, -0.0, 1, -1, 65_504
    };

    private RingBits() {}

    /** Reduces random bits, NaNs, infinities, signed zeros and subnormals, and compares with the reference. */
    public static void checkEveryReduction(Communicator comm, Ring ring, List<DataType> types) {
        int count = 1003;
        int ranks = comm.size();
        for (DataType type : types) {
            try (Buffer send = comm.allocate(type, (long) count * ranks);
                    Buffer recv = comm.allocate(type, count)) {
                Elements.write(
                        send,
                        LongStream.range(0, send.count())
                                .map(i -> element(type, comm.rank(), i))
                                .toArray());
                for (ReduceOp op : Reference.OPS) {
                    comm.reduceScatter(send, recv, op);
                    long[] expected = Reference.output(
                            CallSpec.of(Feature.REDUCE_SCATTER, type, op, ranks, count),
                            comm.rank(),
                            (rank, index) -> element(type, rank, index),
                            ring::next);
                    Elements.assertSame(type + " " + op + " on " + comm, type, Elements.read(recv), expected);
                }
            }
        }
    }

    private static long element(DataType type, int rank, long index) {
        long random = Inputs.mix(index * 1024 + rank + 1);
        if (!type.isFloatingPoint()) {
            return Elements.truncate(type, index % 4 == 0 ? random >> 62 : random);
        }
        return switch ((int) (index % 4)) {
            case 0 -> Elements.fromDouble(type, SPECIAL[(int) (random & 7)]);
            case 1 -> Elements.truncate(type, random);
            case 2 -> random & 0x7f;
            default -> Elements.fromDouble(type, (random >> 11) * 0x1p-50);
        };
    }

    /** Runs a seeded series of operations on one communicator, whose counters and credits carry over. */
    public static void checkRandomOperations(Communicator comm, long seed, int operations, int maxCount) {
        SplittableRandom random = new SplittableRandom(seed);
        for (int i = 0; i < operations; i++) {
            Case.of(
                            List.of(Case.Collective.values()).get(random.nextInt(3)),
                            Reference.TYPES.get(random.nextInt(Reference.TYPES.size())),
                            Reference.OPS.get(random.nextInt(Reference.OPS.size())),
                            random.nextInt(random.nextBoolean() ? 20 : maxCount))
                    .placedBy(random)
                    .run(comm);
        }
        new RandomExchanges(comm, seed, maxCount).run(Math.max(7, operations / 2));
    }
}
