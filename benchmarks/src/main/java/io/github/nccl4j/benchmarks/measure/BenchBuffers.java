package io.github.nccl4j.benchmarks.measure;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The buffers of a group's ranks, which all subjects share, and how a call on them is checked and timed. */
public final class BenchBuffers implements AutoCloseable {
    public static final int WARM_UPS = 5;
    public static final int ITERATIONS = 20;

    private record RankAndType(int rank, DataType type) {}

    private final RankGroup group;
    private final Map<RankAndType, RankBuffers> byRank = new HashMap<>();
    private final LocalRanks allocator;

    public BenchBuffers(RankGroup group, MemoryKind memory, List<DataType> types, long maxBytes) {
        this.group = group;
        this.allocator = Communicator.initAll(
                1,
                Config.builder().engine(Engine.RING).memory(memory).maxCtas(1).build());
        for (int rank : group.localRanks()) {
            for (DataType type : types) {
                byRank.put(
                        new RankAndType(rank, type),
                        new RankBuffers(allocator.getFirst(), rank, group.size(), type, maxBytes));
            }
        }
    }

    public RankGroup group() {
        return group;
    }

    /** Collective. Loading a graph may wait for running kernels, so no rank calls until all are ready. */
    public CallLoop prepare(SubjectRanks subjectRanks, int rank, Point point, boolean graph) {
        CallLoop loop = subjectRanks.prepare(rank, rankBuffers(rank, point).call(point.kind(), point.bytes()), graph);
        group.barrier();
        return loop;
    }

    /** Collective. The barriers keep one rank's copies from queueing behind another's kernel, which waits for it. */
    public void check(CallLoop loop, int rank, Point point) {
        RankBuffers rankBuffers = rankBuffers(rank, point);
        RankBuffers.PreparedCall call = rankBuffers.call(point.kind(), point.bytes());
        rankBuffers.fill(call);
        group.barrier();
        loop.repeat(1);
        group.barrier();
        long wrong = group.max(rankBuffers.wrongElements(call));
        if (wrong > 0) {
            throw new IllegalStateException(wrong + " wrong elements on one rank for " + point);
        }
    }

    /** Collective. Returns the slowest rank's nanoseconds for one call. */
    public double time(CallLoop loop) {
        loop.repeat(WARM_UPS);
        group.barrier();
        long start = System.nanoTime();
        loop.repeat(ITERATIONS);
        return (double) group.max(System.nanoTime() - start) / ITERATIONS;
    }

    private RankBuffers rankBuffers(int rank, Point point) {
        return Objects.requireNonNull(byRank.get(new RankAndType(rank, point.type())));
    }

    @Override
    public void close() {
        byRank.values().forEach(RankBuffers::close);
        allocator.close();
    }
}
