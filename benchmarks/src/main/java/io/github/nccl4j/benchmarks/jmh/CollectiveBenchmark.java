package io.github.nccl4j.benchmarks.jmh;

import io.github.nccl4j.benchmarks.measure.BenchBuffers;
import io.github.nccl4j.benchmarks.measure.CallLoop;
import io.github.nccl4j.benchmarks.measure.CollectiveKind;
import io.github.nccl4j.benchmarks.measure.Point;
import io.github.nccl4j.benchmarks.measure.RankGroup;
import io.github.nccl4j.benchmarks.measure.SubjectRanks;
import io.github.nccl4j.benchmarks.measure.ThreadRankGroup;
import io.github.nccl4j.benchmarks.peer.Nccl4jRanks;
import io.github.nccl4j.benchmarks.peer.NcclFromC;
import io.github.nccl4j.benchmarks.peer.Subjects;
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
    public CollectiveKind collective;

    @Param({"FLOAT32", "FLOAT16", "BFLOAT16"})
    public DataType type;

    /** A size too small to give each rank 16 bytes of a ReduceScatter or an AllGather has a bandwidth of 0. */
    @Param({"8", "1024", "65536", "1048576", "16777216", "268435456", "1073741824"})
    public long bytes;

    @Param("false")
    public boolean graph;

    private BenchBuffers buffers;
    private Nccl4jRanks owner;
    private CallLoop first;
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
            case "ring" -> Subjects.bounded(Engine.RING, ranks);
            case "ring-system" -> Subjects.ringAtSystemScope(ranks);
            case "nccl", "c" -> Subjects.bounded(Engine.NCCL, ranks);
            case "host" -> Subjects.onHost(ranks);
            default ->
                throw new IllegalArgumentException(
                        "engine is '" + engine + "'; use ring, ring-system, nccl, c or host");
        };
        SubjectRanks subjectRanks = engine.equals("c") ? new NcclFromC(owner) : owner;
        RankGroup group = new ThreadRankGroup(ranks);
        buffers = new BenchBuffers(
                group, engine.equals("host") ? MemoryKind.HOST : MemoryKind.DEVICE, List.of(type), bytes);
        Point point = new Point(collective, type, bytes);
        busGigabytes = (double) collective.wholeBytes(bytes, type, ranks) * collective.busFactor(ranks) / 1e9;
        CallLoop[] loops = new CallLoop[ranks];
        group.run(rank -> {
            loops[rank] = buffers.prepare(subjectRanks, rank, point, graph);
            buffers.check(loops[rank], rank, point);
        });
        first = loops[0];
        others = CompletableFuture.runAsync(() -> group.run(rank -> {
            if (rank > 0) {
                try (CallLoop loop = loops[rank]) {
                    while (group.max(0) != STOP) {
                        loop.repeat(BenchBuffers.ITERATIONS);
                        group.barrier();
                    }
                }
            }
        }));
    }

    @Benchmark
    @OperationsPerInvocation(BenchBuffers.ITERATIONS)
    public void collectives(Traffic traffic) {
        buffers.group().barrier();
        first.repeat(BenchBuffers.ITERATIONS);
        buffers.group().barrier();
        traffic.busbwGB += busGigabytes * BenchBuffers.ITERATIONS;
    }

    @TearDown
    public void close() {
        buffers.group().max(STOP);
        others.join();
        first.close();
        owner.close();
        buffers.close();
    }
}
