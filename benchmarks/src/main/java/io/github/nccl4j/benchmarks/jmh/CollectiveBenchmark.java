package io.github.nccl4j.benchmarks.jmh;

import io.github.nccl4j.benchmarks.measure.Crew;
import io.github.nccl4j.benchmarks.measure.Loop;
import io.github.nccl4j.benchmarks.measure.Point;
import io.github.nccl4j.benchmarks.measure.Rig;
import io.github.nccl4j.benchmarks.measure.Team;
import io.github.nccl4j.benchmarks.measure.ThreadCrew;
import io.github.nccl4j.benchmarks.peer.NcclFromC;
import io.github.nccl4j.benchmarks.peer.OurTeam;
import io.github.nccl4j.benchmarks.peer.Teams;
import io.github.nccl4j.cli.bench.Kind;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.AuxCounters;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/** Collectives a second, each waited for. The secondary metric {@code busbwGB} is the bus bandwidth in GB/s. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.Throughput)
@OutputTimeUnit(TimeUnit.SECONDS)
@Fork(1)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 5, time = 1)
public class CollectiveBenchmark {
    private static final long STOP = 1;

    /** {@code ring}, {@code ring-system}, {@code nccl}, {@code c} or {@code host}. */
    @Param({"ring", "nccl", "c", "host"})
    public String engine;

    @Param({"2", "4", "8"})
    public int ranks;

    @Param
    public Kind collective;

    @Param({"FLOAT32", "FLOAT16", "BFLOAT16"})
    public DataType type;

    /** A size too small to give each rank 16 bytes of a ReduceScatter or an AllGather has a bandwidth of 0. */
    @Param({"8", "1024", "65536", "1048576", "16777216", "268435456", "1073741824"})
    public long bytes;

    @Param("false")
    public boolean graph;

    private Rig rig;
    private OurTeam owner;
    private Loop first;
    private CompletableFuture<Void> others;
    private double busGigabytes;

    /** JMH divides this by the time. */
    @State(Scope.Thread)
    @AuxCounters(AuxCounters.Type.OPERATIONS)
    public static class Traffic {
        public double busbwGB;

        @Setup(Level.Iteration)
        public void reset() {
            busbwGB = 0;
        }
    }

    /** JMH's thread is rank 0. The other ranks follow it from barrier to barrier. */
    @Setup
    public void open() {
        owner = switch (engine) {
            case "ring" -> Teams.bounded(Engine.RING, ranks);
            case "ring-system" -> Teams.ringAtSystemScope(ranks);
            case "nccl", "c" -> Teams.bounded(Engine.NCCL, ranks);
            case "host" -> Teams.onHost(ranks);
            default ->
                throw new IllegalArgumentException(
                        "engine is '" + engine + "'; use ring, ring-system, nccl, c or host");
        };
        Team team = engine.equals("c") ? new NcclFromC(owner) : owner;
        Crew crew = new ThreadCrew(ranks);
        rig = new Rig(crew, engine.equals("host") ? MemoryKind.HOST : MemoryKind.DEVICE, List.of(type), bytes);
        Point point = new Point(collective, type, bytes);
        busGigabytes = (double) collective.wholeBytes(bytes, type, ranks) * collective.busFactor(ranks) / 1e9;
        Loop[] loops = new Loop[ranks];
        crew.run(rank -> {
            loops[rank] = rig.prepare(team, rank, point, graph);
            rig.check(loops[rank], rank, point);
        });
        first = loops[0];
        others = CompletableFuture.runAsync(() -> crew.run(rank -> {
            if (rank > 0) {
                try (Loop loop = loops[rank]) {
                    while (crew.max(0) != STOP) {
                        loop.repeat(Rig.ITERATIONS);
                        crew.barrier();
                    }
                }
            }
        }));
    }

    @Benchmark
    @OperationsPerInvocation(Rig.ITERATIONS)
    public void collectives(Traffic traffic) {
        rig.crew().barrier();
        first.repeat(Rig.ITERATIONS);
        rig.crew().barrier();
        traffic.busbwGB += busGigabytes * Rig.ITERATIONS;
    }

    @TearDown
    public void close() {
        rig.crew().max(STOP);
        others.join();
        first.close();
        owner.close();
        rig.close();
    }
}
