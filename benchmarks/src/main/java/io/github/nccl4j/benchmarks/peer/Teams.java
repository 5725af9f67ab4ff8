package io.github.nccl4j.benchmarks.peer;

import io.github.nccl4j.BenchmarkRings;
import io.github.nccl4j.Communicator;
import io.github.nccl4j.benchmarks.measure.Loop;
import io.github.nccl4j.benchmarks.measure.Team;
import io.github.nccl4j.cli.bench.Workspace;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import java.time.Duration;
import java.util.Collections;

/** Opens our engines with all ranks on the first GPU, or on host memory. */
public final class Teams {
    /** The blocks that all ranks together get. libnccl hangs on a shared H100 with more. */
    private static final int BLOCKS = 128;

    private Teams() {}

    public static int blocksPerRank(int ranks) {
        return BLOCKS / ranks;
    }

    public static Config.Builder config(Engine engine, MemoryKind memory) {
        return Config.builder().engine(engine).memory(memory).timeout(Duration.ofSeconds(15));
    }

    /** Opens an engine with no more blocks than libnccl can have. */
    public static OurTeam bounded(Engine engine, int ranks) {
        return onGpu(ranks, boundedConfig(engine, ranks));
    }

    public static OurTeam ringAtDefaults(int ranks) {
        return onGpu(ranks, config(Engine.RING, MemoryKind.DEVICE).build());
    }

    public static OurTeam ringAtSystemScope(int ranks) {
        return new OurTeam(BenchmarkRings.withSystemScope(ranks, boundedConfig(Engine.RING, ranks)));
    }

    public static OurTeam matchedRing(int ranks, int channels, int bufferBytes) {
        OurTeam team =
                new OurTeam(BenchmarkRings.matched(ranks, boundedConfig(Engine.RING, ranks), channels, bufferBytes));
        int got = team.channels();
        if (got != channels) {
            team.close();
            throw new IllegalStateException("the ring got " + got + " of " + channels + " channels; lower --channels");
        }
        return team;
    }

    public static OurTeam onHost(int ranks) {
        return new OurTeam(
                Communicator.initAll(ranks, config(Engine.RING, MemoryKind.HOST).build()));
    }

    /** Returns a team whose rank 0 copies its input to its output, while the others idle. */
    public static Team deviceCopy() {
        Stream stream = Device.get(0).newStream();
        return new Team() {
            @Override
            public Loop prepare(int rank, Workspace.Call call, boolean graph) {
                return calls -> {
                    if (rank == 0) {
                        for (int i = 0; i < calls; i++) {
                            call.recv().copyFrom(call.send(), stream);
                        }
                        stream.synchronize();
                    }
                };
            }

            @Override
            public void close() {
                stream.close();
            }
        };
    }

    private static Config boundedConfig(Engine engine, int ranks) {
        return config(engine, MemoryKind.DEVICE).maxCtas(blocksPerRank(ranks)).build();
    }

    private static OurTeam onGpu(int ranks, Config config) {
        return new OurTeam(Communicator.initAll(Collections.nCopies(ranks, Device.get(0)), config));
    }
}
