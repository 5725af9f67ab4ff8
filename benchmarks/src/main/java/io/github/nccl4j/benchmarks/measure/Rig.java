package io.github.nccl4j.benchmarks.measure;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.cli.bench.Workspace;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The buffers of a crew's ranks, which all subjects share, and the acceptance method. */
public final class Rig implements AutoCloseable {
    public static final int WARM_UPS = 5;
    public static final int ITERATIONS = 20;

    private record Key(int rank, DataType type) {}

    private final Crew crew;
    private final Map<Key, Workspace> workspaces = new HashMap<>();
    private final LocalRanks allocator;

    public Rig(Crew crew, MemoryKind memory, List<DataType> types, long maxBytes) {
        this.crew = crew;
        this.allocator = Communicator.initAll(
                1,
                Config.builder().engine(Engine.RING).memory(memory).maxCtas(1).build());
        for (int rank : crew.localRanks()) {
            for (DataType type : types) {
                workspaces.put(
                        new Key(rank, type), new Workspace(allocator.getFirst(), rank, crew.size(), type, maxBytes));
            }
        }
    }

    public Crew crew() {
        return crew;
    }

    /** Collective. Loading a graph may wait for running kernels, so no rank calls until all are ready. */
    public Loop prepare(Team team, int rank, Point point, boolean graph) {
        Loop loop = team.prepare(rank, workspace(rank, point).call(point.kind(), point.bytes()), graph);
        crew.barrier();
        return loop;
    }

    /** Collective. The barriers keep one rank's copies from queueing behind another's kernel, which waits for it. */
    public void check(Loop loop, int rank, Point point) {
        Workspace workspace = workspace(rank, point);
        Workspace.Call call = workspace.call(point.kind(), point.bytes());
        workspace.fill(call);
        crew.barrier();
        loop.repeat(1);
        crew.barrier();
        long wrong = crew.max(workspace.wrongElements(call));
        if (wrong > 0) {
            throw new IllegalStateException(wrong + " wrong elements on one rank for " + point);
        }
    }

    /** Collective. Returns the slowest rank's nanoseconds for one call. */
    public double time(Loop loop) {
        loop.repeat(WARM_UPS);
        crew.barrier();
        long start = System.nanoTime();
        loop.repeat(ITERATIONS);
        return (double) crew.max(System.nanoTime() - start) / ITERATIONS;
    }

    private Workspace workspace(int rank, Point point) {
        return Objects.requireNonNull(workspaces.get(new Key(rank, point.type())));
    }

    @Override
    public void close() {
        workspaces.values().forEach(Workspace::close);
        allocator.close();
    }
}
