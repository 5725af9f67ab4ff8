package io.github.nccl4j;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.testing.ChildJvm;
import io.github.nccl4j.testing.GpuTest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ExamplesTest {
    private static final String FIRST = "examples/FirstAllReduce.java";

    @Test
    void theFirstExampleRunsOnTheHost() {
        assertThat(run(Map.of("CUDA_VISIBLE_DEVICES", "")))
                .hasSize(4)
                .contains("rank 3 of 4 on host memory: [6.0, 4.0]");
    }

    @Test
    @GpuTest
    void theFirstExampleRunsOnAGpu() {
        assertThat(run(Map.of())).hasSize(4).contains("rank 0 of 4 on GPU 0: [6.0, 4.0]");
    }

    @Test
    void theReadmeShowsTheFirstExampleAsItIs() throws IOException {
        String snippet =
                Files.readString(Path.of("README.md")).split("```java\n", -1)[1].split("```", -1)[0];
        assertThat(snippet).contains("allReduce");
        assertThat(Files.readString(Path.of(FIRST))).containsIgnoringWhitespaces(snippet);
    }

    private static List<String> run(Map<String, String> environment) {
        ChildJvm.Outcome outcome = ChildJvm.run(environment, ChildJvm.command(List.of(ChildJvm.NATIVE_ACCESS), FIRST));
        assertThat(outcome.status()).as(outcome.output()).isZero();
        return outcome.output().lines().toList();
    }
}
