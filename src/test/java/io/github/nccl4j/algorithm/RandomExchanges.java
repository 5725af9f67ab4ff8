package io.github.nccl4j.algorithm;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.Group;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Send;
import io.github.nccl4j.testing.CallSpec;
import io.github.nccl4j.testing.Elements;
import io.github.nccl4j.testing.Inputs;
import io.github.nccl4j.testing.Reference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.function.IntToLongFunction;

/** Seeded operations with a root or a peer, and groups, at any alignment. All ranks draw the same numbers. */
public final class RandomExchanges {
    private static final int KINDS = 7;
    private static final long POISON = 0x5a;

    private final Communicator comm;
    private final SplittableRandom random;
    private final int maxCount;
    private final List<Runnable> checks = new ArrayList<>();
    private DataType type = DataType.UINT8;
    private long salt;

    public RandomExchanges(Communicator comm, long seed, int maxCount) {
        this.comm = comm;
        this.random = new SplittableRandom(seed);
        this.maxCount = maxCount;
    }

    /** Runs and checks so many operations, taking the kinds in turn. */
    public void run(int operations) {
        for (int i = 0, first = random.nextInt(KINDS); i < operations; i++) {
            type = List.of(DataType.UINT8, DataType.UINT32, DataType.UINT64).get(random.nextInt(3));
            salt = random.nextLong();
            runOne((first + i) % KINDS, count(), random.nextInt(comm.size()));
            checks.forEach(Runnable::run);
            checks.clear();
        }
    }

    private void runOne(int kind, int count, int root) {
        int all = comm.size() * count;
        boolean isRoot = comm.rank() == root;
        Function<Feature, Buffer> result = feature -> output(feature, root, comm.rank(), count, 0);
        switch (kind) {
            case 0 -> comm.broadcast(isRoot ? input(count, 0) : null, result.apply(Feature.BROADCAST), root);
            case 1 -> comm.reduce(input(count, 0), isRoot ? result.apply(Feature.REDUCE) : null, ReduceOp.SUM, root);
            case 2 -> comm.gather(input(count, 0), isRoot ? result.apply(Feature.GATHER) : null, root);
            case 3 -> comm.scatter(isRoot ? input(all, 0) : null, result.apply(Feature.SCATTER), root);
            case 4 -> comm.allToAll(input(all, 0), result.apply(Feature.ALL_TO_ALL));
            case 5 -> group(random.nextInt(1, 30), 0);
            default -> group(random.nextInt(3), random.nextInt(1, 4 * comm.size()));
        }
    }

    /** Runs a group of AllReduces and of messages between any ranks, in which each rank lists its recvs first. */
    public void group(int sums, int messages) {
        Group group = new Group();
        List<Send> sends = new ArrayList<>();
        for (int i = 0; i < messages; i++) {
            int from = random.nextInt(comm.size());
            int to = random.nextInt(comm.size());
            int count = count();
            int start = i;
            if (from == comm.rank()) {
                sends.add(new Send(input(count, start), to));
            }
            if (to == comm.rank()) {
                group.add(comm, new Recv(output(Feature.SEND, from, to, count, start), from));
            }
        }
        for (int i = 0; i < Math.max(sums, 1); i++) {
            int count = count();
            int start = i;
            group.add(
                    comm,
                    new AllReduce(input(count, start), output(Feature.ALL_REDUCE, 0, 0, count, start), ReduceOp.SUM));
        }
        sends.forEach(send -> group.add(comm, send));
        group.run();
        checks.forEach(Runnable::run);
        checks.clear();
    }

    private int count() {
        return random.nextInt(random.nextBoolean() ? 20 : maxCount);
    }

    private long value(int rank, int index) {
        return Elements.truncate(type, Inputs.mix(salt + index * 1024L + rank));
    }

    private Buffer input(int count, int start) {
        IntToLongFunction values = i -> value(comm.rank(), start + i);
        return guarded(count, values, values);
    }

    private Buffer output(Feature feature, int root, int peer, int count, int start) {
        CallSpec call = new CallSpec(feature, type, ReduceOp.SUM, comm.size(), root, peer, count, 0);
        long[] expected = Reference.output(call, comm.rank(), (rank, index) -> value(rank, start + index));
        return guarded(expected.length, _ -> POISON, index -> expected[index]);
    }

    /** Returns a slice of a buffer whose other elements must stay as they are. */
    private Buffer guarded(int count, IntToLongFunction before, IntToLongFunction after) {
        int offset = (salt + checks.size()) % 2 == 0 ? 16 : 1 + checks.size() % 7;
        Buffer whole = comm.allocate(type, count + 2L * offset);
        Elements.write(whole, padded(count, offset, before));
        checks.add(() -> {
            try (whole) {
                Elements.assertSame(whole + " on " + comm, type, Elements.read(whole), padded(count, offset, after));
            }
        });
        return whole.slice(offset, count);
    }

    private static long[] padded(int count, int offset, IntToLongFunction values) {
        long[] bits = new long[count + 2 * offset];
        Arrays.setAll(bits, i -> i < offset || i >= offset + count ? POISON : values.applyAsLong(i - offset));
        return bits;
    }
}
