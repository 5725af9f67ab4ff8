package io.github.nccl4j.contract;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.model.AllGather;
import io.github.nccl4j.model.AllGatherV;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.AllToAll;
import io.github.nccl4j.model.AllToAllV;
import io.github.nccl4j.model.Barrier;
import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.Broadcast;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ExclusiveScan;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.Gather;
import io.github.nccl4j.model.GatherV;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Parts;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.Reduce;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.ReduceScatter;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.model.Scan;
import io.github.nccl4j.model.Scatter;
import io.github.nccl4j.model.ScatterV;
import io.github.nccl4j.model.Send;
import io.github.nccl4j.testing.Elements;
import io.github.nccl4j.testing.Inputs;
import io.github.nccl4j.testing.Reference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * One rank's part in one operation of any kind, with its inputs written and its outputs worked out in plain Java. Ranks
 * that pass the same arguments get parts that fit together.
 */
final class Trial implements AutoCloseable {
    /** All that every rank takes part in. */
    static final List<Feature> COLLECTIVES = Arrays.stream(Feature.values())
            .filter(feature -> feature.compareTo(Feature.EXCLUSIVE_SCAN) <= 0)
            .filter(feature -> feature != Feature.SEND && feature != Feature.RECV)
            .toList();

    private final Communicator comm;
    private final int rank;
    private final int ranks;
    private final DataType type;
    private final Reduction op;
    private final int count;
    private final long seed;
    private final int root;
    private final String name;

    /** For choices that are this rank's alone. */
    private final Random own;

    private final List<Guarded> memory = new ArrayList<>();
    private final List<Runnable> outputs = new ArrayList<>();
    final Operation operation;

    /** A SEND or a RECV is one message from rank 0 to rank 1, so it takes two ranks. */
    Trial(Communicator comm, Feature feature, DataType type, Reduction op, int count, long seed) {
        this.comm = comm;
        this.rank = comm.rank();
        this.ranks = comm.size();
        this.type = type;
        this.op = op;
        this.count = count;
        this.seed = seed;
        this.root = Math.floorMod(Inputs.mix(seed), ranks);
        this.own = new Random(Inputs.mix(seed + rank));
        this.name = feature + " " + op + " of " + count + " " + type + ", seed " + seed + ", on " + comm;
        this.operation = describe(feature);
        memory.forEach(Guarded::write);
        outputs.forEach(Runnable::run);
    }

    static void run(Communicator comm, Feature feature, DataType type, Reduction op, int count, long seed) {
        try (Trial trial = new Trial(comm, feature, type, op, count, seed)) {
            comm.run(trial.operation);
            trial.verify();
        }
    }

    private Operation describe(Feature feature) {
        return switch (feature) {
            case ALL_REDUCE -> alike(ranks, (send, recv) -> new AllReduce(send, recv, op));
            case SCAN -> alike(rank + 1, (send, recv) -> new Scan(send, recv, op));
            case EXCLUSIVE_SCAN -> alike(rank, (send, recv) -> new ExclusiveScan(send, recv, op));
            case REDUCE ->
                rank == root
                        ? alike(ranks, (send, recv) -> new Reduce(send, recv, op, root))
                        : new Reduce(input(rank, 0, count).buffer, null, op, root);
            case REDUCE_SCATTER -> {
                Guarded send = input(rank, 0, ranks * count);
                long from = (long) rank * count;
                yield new ReduceScatter(send.buffer, output(send, from, folded(ranks, from)), op);
            }
            case BROADCAST -> new Broadcast(input(rank, 0, count).buffer, output(null, 0, data(root, 0, count)), root);
            case BARRIER -> new Barrier();
            case SEND, RECV ->
                rank == 0 ? new Send(input(0, 0, count).buffer, 1) : new Recv(output(null, 0, data(0, 0, count)), 0);
            case GATHER, GATHER_V, ALL_GATHER, ALL_GATHER_V -> gather(feature);
            case SCATTER, SCATTER_V -> scatter(feature == Feature.SCATTER_V);
            case ALL_TO_ALL, ALL_TO_ALL_V -> allToAll(feature == Feature.ALL_TO_ALL_V);
            default -> throw new IllegalArgumentException("no trial of " + feature);
        };
    }

    private Operation alike(int folded, BiFunction<Buffer, Buffer, Operation> make) {
        Guarded send = input(rank, 0, count);
        return make.apply(send.buffer, output(send, 0, folded(folded, 0)));
    }

    private Operation gather(Feature feature) {
        boolean varies = feature == Feature.GATHER_V || feature == Feature.ALL_GATHER_V;
        boolean rooted = feature == Feature.GATHER || feature == Feature.GATHER_V;
        Parts parts = parts(varies, from -> size(varies, from, 0));
        int mine = (int) parts.counts()[rank];
        if (rooted && rank != root) {
            Buffer send = input(rank, 0, mine).buffer;
            return varies ? new GatherV(send, null, null, root) : new Gather(send, null, root);
        }
        Guarded recv = whole(parts);
        eachPart(parts, (from, at, length) -> outputs.add(() -> recv.expect(at, data(from, 0, length))));
        Buffer send = input(rank, 0, mine).buffer;
        if (own.nextBoolean()) {
            recv.expect(parts.displacements()[rank], data(rank, 0, mine));
            send = recv.buffer.slice(parts.displacements()[rank], mine);
        }
        if (rooted) {
            return varies ? new GatherV(send, recv.buffer, parts, root) : new Gather(send, recv.buffer, root);
        }
        return varies ? new AllGatherV(send, recv.buffer, parts) : new AllGather(send, recv.buffer);
    }

    private Operation scatter(boolean varies) {
        Parts parts = parts(varies, to -> size(varies, 0, to));
        long[] mine = data(rank, 0, (int) parts.counts()[rank]);
        if (rank != root) {
            Buffer recv = output(null, 0, mine);
            return varies ? new ScatterV(null, null, recv, root) : new Scatter(null, recv, root);
        }
        Guarded send = whole(parts);
        eachPart(parts, (to, at, length) -> send.expect(at, data(to, 0, length)));
        Buffer recv = output(send, parts.displacements()[rank], mine);
        return varies ? new ScatterV(send.buffer, parts, recv, root) : new Scatter(send.buffer, recv, root);
    }

    private Operation allToAll(boolean varies) {
        Parts sent = parts(varies, to -> size(varies, rank, to));
        Parts received = parts(varies, from -> size(varies, from, rank));
        Guarded send = whole(sent);
        Guarded recv = whole(received);
        eachPart(sent, (to, at, length) -> send.expect(at, data(rank, 1000L * to, length)));
        eachPart(received, (from, at, length) -> outputs.add(() -> recv.expect(at, data(from, 1000L * rank, length))));
        return varies
                ? new AllToAllV(send.buffer, sent, recv.buffer, received)
                : new AllToAll(send.buffer, recv.buffer);
    }

    /** A quarter of the sizes that vary are 0. */
    private long size(boolean varies, int from, int to) {
        long bits = Inputs.mix(seed * 1_000_003 + from * 1009L + to) >>> 1;
        return !varies ? count : bits % 4 == 0 ? 0 : (bits >> 2) % (count + 1);
    }

    /** Parts that vary are, by chance, shuffled and set apart. */
    private Parts parts(boolean varies, IntToLongFunction size) {
        long[] counts = IntStream.range(0, ranks).mapToLong(size).toArray();
        if (!varies || own.nextBoolean()) {
            return Parts.of(counts);
        }
        List<Integer> order = new ArrayList<>(IntStream.range(0, ranks).boxed().toList());
        Collections.shuffle(order, own);
        long[] starts = new long[ranks];
        long end = 0;
        for (int peer : order) {
            starts[peer] = end + own.nextInt(4);
            end = starts[peer] + counts[peer];
        }
        return Parts.of(counts).at(starts);
    }

    private interface Part {
        void accept(int peer, long at, int length);
    }

    private void eachPart(Parts parts, Part body) {
        for (int peer = 0; peer < ranks; peer++) {
            body.accept(peer, parts.displacements()[peer], (int) parts.counts()[peer]);
        }
    }

    private Guarded whole(Parts parts) {
        return allocate(IntStream.range(0, ranks)
                .mapToLong(peer -> parts.displacements()[peer] + parts.counts()[peer])
                .max()
                .orElseThrow());
    }

    private Guarded input(int of, long from, int length) {
        Guarded made = allocate(length);
        made.expect(0, data(of, from, length));
        return made;
    }

    /** Returns a buffer for the result: by chance, the range of {@code inPlace} from {@code at}. */
    private Buffer output(Guarded inPlace, long at, long[] result) {
        boolean apart = inPlace == null || own.nextBoolean();
        Guarded target = apart ? allocate(result.length) : inPlace;
        outputs.add(() -> target.expect(apart ? 0 : at, result));
        return target.buffer.slice(apart ? 0 : at, result.length);
    }

    private Guarded allocate(long length) {
        memory.add(new Guarded(comm, type, length, own));
        return memory.getLast();
    }

    private long[] data(int of, long from, int length) {
        return LongStream.range(from, from + length).map(i -> element(of, i)).toArray();
    }

    /** Floats are inexact, so their scan shows its order. Many integers are 0 or one bit, so logic has all its cases. */
    private long element(int of, long index) {
        long bits = Inputs.mix(Inputs.mix(seed + index) + of);
        if (type.isFloatingPoint()) {
            return Elements.fromDouble(type, (bits >> 40) / (double) (1 << 22));
        }
        long bit = 1L << ((bits >>> 8) % (8L * type.bytes()));
        return Elements.truncate(type, (bits & 3) == 0 ? 0 : (bits & 3) == 1 ? bit : bits >>> 2 | bit);
    }

    /** Returns the reduction of the first so many ranks, in their order. */
    private long[] folded(int first, long from) {
        return LongStream.range(from, from + count)
                .map(index -> fold(IntStream.range(0, first).mapToLong(of -> element(of, index))))
                .toArray();
    }

    private long fold(LongStream values) {
        return switch (op) {
            case BooleanOp.BITWISE_AND -> values.reduce(Elements.truncate(type, -1), (a, b) -> a & b);
            case BooleanOp.BITWISE_OR -> values.reduce(0, (a, b) -> a | b);
            case BooleanOp.BITWISE_XOR -> values.reduce(0, (a, b) -> a ^ b);
            case BooleanOp.LOGICAL_AND -> values.allMatch(value -> value != 0) ? 1 : 0;
            case BooleanOp.LOGICAL_OR -> values.anyMatch(value -> value != 0) ? 1 : 0;
            case BooleanOp.LOGICAL_XOR -> values.filter(value -> value != 0).count() % 2;
            default -> {
                long[] all = values.toArray();
                yield all.length == 0 ? identity((ReduceOp) op) : Reference.reduce(type, (ReduceOp) op, all);
            }
        };
    }

    private long identity(ReduceOp arithmetic) {
        boolean max = arithmetic == ReduceOp.MAX;
        if (!max && arithmetic != ReduceOp.MIN) {
            return Elements.fromDouble(type, arithmetic == ReduceOp.PROD ? 1 : 0);
        }
        return Elements.truncate(
                type,
                switch (type) {
                    case INT8 -> max ? Byte.MIN_VALUE : Byte.MAX_VALUE;
                    case INT32 -> max ? Integer.MIN_VALUE : Integer.MAX_VALUE;
                    case INT64 -> max ? Long.MIN_VALUE : Long.MAX_VALUE;
                    case UINT8, UINT32, UINT64 -> max ? 0 : -1;
                    default -> Elements.fromDouble(type, max ? Double.NEGATIVE_INFINITY : Double.POSITIVE_INFINITY);
                });
    }

    /** Asserts the outputs, and that nothing else has changed. */
    void verify() {
        memory.forEach(each -> each.verify(name));
    }

    @Override
    public void close() {
        memory.forEach(Guarded::close);
    }
}
