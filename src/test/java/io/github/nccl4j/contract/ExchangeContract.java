package io.github.nccl4j.contract;

import static io.github.nccl4j.contract.LongBuffers.assertHolds;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.Group;
import io.github.nccl4j.cuda.Graph;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.AllToAll;
import io.github.nccl4j.model.Broadcast;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.Reduce;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Send;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Operations with a root or a peer, and AllToAll. */
public abstract class ExchangeContract {
    private static final int COUNT = 1001;

    protected abstract Fixture fixture();

    /** Returns the values from {@code 1,000,000 × owner + from}. */
    private static long[] values(int owner, int from, int count) {
        return LongStream.range(from, from + count)
                .map(index -> 1_000_000L * owner + index)
                .toArray();
    }

    /** Returns each rank's values from {@code from}, in rank order. */
    private static long[] parts(Communicator comm, int from) {
        return LongStream.range(0, comm.size())
                .flatMap(owner -> LongStream.of(values((int) owner, from, COUNT)))
                .toArray();
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 4})
    void broadcastAndReduceWorkFromEveryRoot(int ranks) {
        fixture().run(ranks, comm -> {
            long[] sum = LongStream.range(0, COUNT)
                    .map(index -> 1_000_000L * ranks * (ranks - 1) / 2 + index * ranks)
                    .toArray();
            try (Buffer mine = LongBuffers.of(comm, values(comm.rank(), 0, COUNT));
                    Buffer out = comm.allocate(DataType.INT64, COUNT);
                    Stream stream = comm.newStream()) {
                for (int root = 0; root < ranks; root++) {
                    boolean isRoot = comm.rank() == root;
                    comm.broadcast(isRoot ? mine : null, out, root);
                    assertHolds("broadcast from " + root, comm, out, values(root, 0, COUNT));
                    comm.reduce(mine, isRoot ? out : null, ReduceOp.SUM, root, stream);
                    stream.synchronize();
                    assertHolds("reduce to " + root, comm, out, isRoot ? sum : values(root, 0, COUNT));
                }
                comm.start(new Reduce(mine, mine, ReduceOp.MAX, 0)).await();
                comm.enqueue(new Broadcast(mine, mine, 0), stream);
                stream.synchronize();
                comm.barrier();
                assertHolds("reduce and broadcast in place", comm, mine, values(ranks - 1, 0, COUNT));
            }
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {4, 2})
    void gatherScatterAndAllToAllPutEveryPartInItsPlace(int ranks) {
        fixture().assumeVersion(22_800);
        fixture().run(ranks, comm -> {
            int root = ranks - 1;
            boolean isRoot = comm.rank() == root;
            try (Buffer mine = LongBuffers.of(comm, values(comm.rank(), 0, ranks * COUNT));
                    Buffer whole = comm.allocate(DataType.INT64, (long) ranks * COUNT);
                    Buffer part = comm.allocate(DataType.INT64, COUNT);
                    Stream stream = comm.newStream()) {
                comm.gather(mine.slice(0, COUNT), isRoot ? whole : null, root);
                assertHolds("gather", comm, whole, isRoot ? parts(comm, 0) : new long[ranks * COUNT]);
                comm.scatter(isRoot ? mine : null, part, root, stream);
                stream.synchronize();
                assertHolds("scatter", comm, part, values(root, comm.rank() * COUNT, COUNT));
                comm.run(new AllToAll(mine, whole));
                assertHolds("allToAll", comm, whole, parts(comm, comm.rank() * COUNT));
            }
        });
    }

    @Test
    void aSendInvolvesOnlyItsTwoRanks() {
        fixture().run(4, comm -> {
            try (Buffer buffer = LongBuffers.of(comm, values(comm.rank(), 0, COUNT))) {
                if (comm.rank() == 1) {
                    comm.send(buffer, 3);
                } else if (comm.rank() == 3) {
                    comm.recv(buffer, 1);
                }
                assertHolds("recv", comm, buffer, values(comm.rank() == 3 ? 1 : comm.rank(), 0, COUNT));
                // Until the others have come, so that none of them spins while the pair connects.
                meet(comm);
            }
            LongBuffers.assertSum(comm, 1, 4);
        });
    }

    @Test
    void ranksPassDataRoundARingInAGroupAndInItsGraph() {
        fixture().run(4, comm -> {
            int previous = (comm.rank() + 3) % 4;
            try (Buffer out = LongBuffers.of(comm, values(comm.rank(), 0, COUNT));
                    Buffer in = comm.allocate(DataType.INT64, COUNT);
                    Stream stream = comm.newStream()) {
                Group group = new Group()
                        .add(comm, new Send(out, (comm.rank() + 1) % 4), stream)
                        .add(comm, new Recv(in, previous), stream);
                group.run();
                assertHolds("the group", comm, in, values(previous, 0, COUNT));
                if (comm.device().isEmpty()) {
                    return;
                }
                try (Graph graph = stream.capture(group::enqueue)) {
                    out.copyFrom(values(comm.rank(), 7, COUNT));
                    graph.launch(stream);
                    stream.synchronize();
                }
                assertHolds("the graph", comm, in, values(previous, 7, COUNT));
            }
        });
    }

    /** Waits for all ranks without running anything on the GPU. */
    protected abstract void meet(Communicator comm);
}
