package io.github.nccl4j.benchmarks.peer;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.benchmarks.measure.CallLoop;
import io.github.nccl4j.benchmarks.measure.RankBuffers;
import io.github.nccl4j.benchmarks.measure.SubjectRanks;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import java.time.Duration;
import java.util.Collections;

/** Opens our engines with all ranks on the first GPU, or on host memory. */
public final class Subjects {
    /** The blocks that all ranks together get. libnccl hangs on a shared H100 with more. */
    private static final int BLOCKS = 128;

    private Subjects() {}

    public static int blocksPerRank(int ranks) {
        return BLOCKS / ranks;
    }

    public static Config.Builder config(Engine engine, MemoryKind memory) {
        return Config.builder().engine(engine).memory(memory).timeout(Duration.ofSeconds(15));
    }

    /** Opens an engine with no more blocks than libnccl can have. */
    public static Nccl4jRanks bounded(Engine engine, int ranks) {
        return onGpu(ranks, boundedConfig(engine, ranks));
    }

    public static Nccl4jRanks ringAtDefaults(int ranks) {
        return onGpu(ranks, config(Engine.RING, MemoryKind.DEVICE).build());
    }

    public static Nccl4jRanks ringAtSystemScope(int ranks) {
        return new Nccl4jRanks(CustomRingSetup.withSystemScope(ranks, boundedConfig(Engine.RING, ranks)));
    }

    public static Nccl4jRanks matchedRing(int ranks, int channels, int bufferBytes) {
        Nccl4jRanks subjectRanks = new Nccl4jRanks(
                CustomRingSetup.matched(ranks, boundedConfig(Engine.RING, ranks), channels, bufferBytes));
        int got = subjectRanks.channels();
        if (got != channels) {
            subjectRanks.close();
            throw new IllegalStateException("the ring got " + got + " of " + channels + " channels; lower --channels");
        }
        return subjectRanks;
    }

    public static Nccl4jRanks onHost(int ranks) {
        return new Nccl4jRanks(
                Communicator.initAll(ranks, config(Engine.RING, MemoryKind.HOST).build()));
    }

    /** Returns a subject whose rank 0 copies its input to its output, while the others idle. */
    public static SubjectRanks deviceCopy() {
        Stream stream = Device.get(0).newStream();
        return new SubjectRanks() {
            @Override
            public CallLoop prepare(int rank, RankBuffers.PreparedCall call, boolean graph) {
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

    private static Nccl4jRanks onGpu(int ranks, Config config) {
        return new Nccl4jRanks(Communicator.initAll(Collections.nCopies(ranks, Device.get(0)), config));
    }
}
