package io.github.nccl4j.benchmarks.jmh;

import io.github.nccl4j.benchmarks.peer.Overhead;
import java.util.concurrent.TimeUnit;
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

/** What one call costs on the host. With {@code -prof gc}, JMH adds the bytes that it allocates. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Fork(1)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 5, time = 1)
public class OverheadBenchmark {
    @Param({
        "enqueue-nccl",
        "enqueue-stubs",
        "enqueue-c",
        "enqueue-javacpp",
        "enqueue-ring",
        "launch-ours",
        "launch-jcuda",
        "copy-ours",
        "copy-jcuda",
        "host"
    })
    public String call;

    private Overhead probe;

    @Setup
    public void open() {
        probe = Overhead.open(call);
    }

    @Benchmark
    @OperationsPerInvocation(Overhead.BATCH)
    public void calls() {
        probe.loop().repeat(Overhead.BATCH);
    }

    @TearDown(Level.Invocation)
    public void drain() {
        probe.drain().run();
    }
}
