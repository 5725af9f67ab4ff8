package io.github.nccl4j.tuning;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.contract.Fixture;
import io.github.nccl4j.contract.LibncclRanks;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.testing.GpuTest;
import io.github.nccl4j.testing.RealLibnccl;
import io.github.nccl4j.testing.process.ChildProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** libnccl looks for its tuner once in a process, so this needs a JVM of its own. */
@GpuTest
class LibncclPluginTest {
    private static final int COUNT = 25_000;

    @Test
    void libncclLoadsTheTunerThatItsVariableNamesAndAsksIt() {
        RealLibnccl.assumeVersion(23_000);
        Path plugin = Stream.of("target/test-kernels", "test-kernels")
                .map(directory -> Path.of(directory, "libnccl-tuner-witness.so").toAbsolutePath())
                .filter(Files::exists)
                .findFirst()
                .orElseGet(() -> abort("needs the plugin: run scripts/compile-test-kernels"));
        Map<String, String> environment =
                Map.of("NCCL_TUNER_PLUGIN", plugin.toString(), "NCCL_MULTI_RANK_GPU_ENABLE", "1");
        List<String> options = new ArrayList<>(List.of(ChildProcess.NATIVE_ACCESS));
        if (System.getProperty("nccl4j.libnccl") != null) {
            options.add("-Dnccl4j.libnccl=" + System.getProperty("nccl4j.libnccl"));
        }
        try (ChildProcess child =
                ChildProcess.start(environment, ChildProcess.command(options, TwoRanks.class.getName()))) {
            ChildProcess.Outcome outcome = child.await();
            assertThat(outcome.output())
                    .contains("witness: started for 2 ranks", "rank 0 has 3.0 to 3.0", "rank 1 has 3.0 to 3.0")
                    // AllReduce is 4 in libnccl's ncclFunc_t.
                    .contains("witness: asked about collective 4 of " + COUNT * Float.BYTES + " bytes");
            assertThat(outcome.status()).as(outcome.output()).isZero();
        }
    }

    public static final class TwoRanks {
        private TwoRanks() {}

        public static void main(String[] arguments) {
            try (LocalRanks ranks = LibncclRanks.FIXTURE.openCold(2, Fixture.PATIENT)) {
                ranks.run(comm -> {
                    try (Buffer buffer = comm.allocate(DataType.FLOAT32, COUNT)) {
                        float[] values = new float[COUNT];
                        Arrays.fill(values, comm.rank() + 1);
                        buffer.copyFrom(values);
                        comm.allReduce(buffer, buffer, ReduceOp.SUM);
                        buffer.copyTo(values);
                        Arrays.sort(values);
                        System.out.println("rank " + comm.rank() + " has " + values[0] + " to " + values[COUNT - 1]);
                    }
                });
            }
        }
    }
}
