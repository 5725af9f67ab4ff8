package io.github.nccl4j;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.testing.GpuTest;
import io.github.nccl4j.testing.Javac;
import io.github.nccl4j.testing.process.ChildProcess;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class ExamplesTest {
    private static final String FIRST = "examples/FirstAllReduce.java";

    @Test
    void theFirstExampleRunsOnTheHost() {
        assertThat(run(FIRST, Map.of("CUDA_VISIBLE_DEVICES", "")))
                .hasSize(4)
                .contains("rank 3 of 4 on host memory: [6.0, 4.0]");
    }

    @Test
    @GpuTest
    void theFirstExampleRunsOnAGpu() {
        assertThat(run(FIRST, Map.of())).hasSize(4).contains("rank 0 of 4 on GPU 0: [6.0, 4.0]");
    }

    @Test
    @GpuTest
    void aUsersKernelAndAnAllReduceReplayAsOneGraph() {
        assertThat(run("examples/KernelInGraph.java", Map.of()))
                .containsExactlyInAnyOrder(
                        "rank 0 of 2 on GPU 0: [0.0, 15.0, 30.0, 45.0]",
                        "rank 1 of 2 on GPU 0: [0.0, 15.0, 30.0, 45.0]");
    }

    @Test
    @GpuTest
    void aJCudaProgramHasItsMemorySummed() {
        assertThat(run("examples/JCudaBuffer.java", Map.of()))
                .containsExactly("JCuda reads [3.0, 30.0]", "JCuda reads [3.0, 30.0]");
    }

    @Test
    void everyExampleCompilesWithoutWarnings() throws IOException {
        Map<String, String> sources = new TreeMap<>();
        try (DirectoryStream<Path> examples = Files.newDirectoryStream(Path.of("examples"), "*.java")) {
            for (Path example : examples) {
                sources.put(example.toString(), Files.readString(example));
            }
        }
        assertThat(sources).containsKey(FIRST);
        assertThat(Javac.complaints(sources, "-Xlint:all")).isEmpty();
    }

    @Test
    void theReadmeShowsTheFirstExampleAsItIs() throws IOException {
        String snippet =
                Files.readString(Path.of("README.md")).split("```java\n", -1)[1].split("```", -1)[0];
        assertThat(snippet).contains("allReduce");
        assertThat(Files.readString(Path.of(FIRST))).containsIgnoringWhitespaces(snippet);
    }

    private static List<String> run(String example, Map<String, String> environment) {
        ChildProcess.Outcome outcome =
                ChildProcess.run(environment, ChildProcess.command(List.of(ChildProcess.NATIVE_ACCESS), example));
        assertThat(outcome.status()).as(outcome.output()).isZero();
        return outcome.output().lines().toList();
    }
}
