package io.github.nccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.GpuTest;
import io.github.nccl4j.testing.RealLibnccl;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** {@code nccl4j status} for ranks that are threads of this JVM, on each engine and kind of memory. */
class StatusOfThisProcessTest {
    private static final String SOME_BYTES = "[0-9.]+ .iB";

    /** Returns the status while each rank holds a buffer that it has summed once. */
    private static String statusAfterOneSum(int size, Config.Builder config) {
        String line = "status --pid " + ProcessHandle.current().pid();
        try (LocalRanks ranks = Communicator.initAll(size, config.build());
                Buffer held = ranks.get(0).allocate(DataType.INT32, 12_345)) {
            ranks.run(comm -> {
                try (Buffer buffer = comm.allocate(DataType.INT32, held.count())) {
                    comm.allReduce(buffer, buffer, ReduceOp.SUM);
                }
            });
            Eventually.await(
                    "the status port",
                    Duration.ofSeconds(10),
                    () -> CliResult.of(line).status() == 0);
            return CliResult.of(line).out();
        }
    }

    private static String row(int rank, String done, String gpuMemory) {
        return "(?m)^ +" + rank + " +alive .* 1 +" + done + " +0 +allReduce #1 \\(12,345 INT32\\) .* " + gpuMemory
                + "$";
    }

    @Test
    void ranksOnHostMemoryShowWhatTheyHaveCompleted() {
        assertThat(statusAfterOneSum(2, Config.builder().memory(MemoryKind.HOST)))
                .contains("2 ranks, engine ring, running")
                .containsPattern(row(1, "1", "-"));
    }

    @Test
    @GpuTest
    void ringRanksOnAGpuShowTheirDeviceMemory() {
        assertThat(statusAfterOneSum(2, Config.builder().engine(Engine.RING).memory(MemoryKind.DEVICE)))
                .contains("2 ranks, engine ring, running")
                .containsPattern(row(1, "-", SOME_BYTES));
    }

    @Test
    @GpuTest
    void aRankOnLibncclShowsItsOperations() {
        RealLibnccl.assume();
        assertThat(statusAfterOneSum(1, Config.builder().engine(Engine.NCCL)))
                .contains("1 rank, engine nccl, running")
                .containsPattern(row(0, "-", SOME_BYTES));
    }
}
