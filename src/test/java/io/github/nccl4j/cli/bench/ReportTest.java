package io.github.nccl4j.cli.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Plan;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReportTest {
    private static final BenchSettings DEFAULTS = BenchFlags.settings(Arguments.parse(Bench.COMMAND, List.of()));

    @Test
    void onlyRanksThatShareAGpuGetTheLabel() {
        assertThat(header("GPU 0", "GPU 1", "GPU 0"))
                .contains("# Device: GPU 0: ranks 0, 2", "# Device: GPU 1: rank 1")
                .contains("share one GPU, so these figures say nothing about NVLink or a network");
        assertThat(header("GPU 0", "GPU 1")).doesNotContain("say nothing");
    }

    @Test
    void anyTextSurvivesTheFile(@TempDir Path directory) throws IOException {
        String text = "\"}, \\ \n\t\0 é \uD83D\uDE00";
        Path file = directory.resolve("results.json");
        write(file, setup(text, text));
        JsonNode json = new ObjectMapper().readTree(file.toFile());
        assertThat(json.at("/ranks/1/device").asText()).isEqualTo(text);
        assertThat(json.get("ranks_share_gpu").asBoolean()).isTrue();
    }

    @Test
    void aLinkIsFollowedRatherThanReplaced(@TempDir Path directory) throws IOException {
        Path file = Files.writeString(directory.resolve("results.json"), "old");
        Path link = Files.createSymbolicLink(directory.resolve("latest.json"), file);
        write(link, setup("GPU 0"));
        assertThat(link).isSymbolicLink();
        assertThat(file).content().contains("nccl4j-bench");
    }

    private static BenchSetup setup(String... places) {
        return new BenchSetup(
                new Plan(Engine.RING, MemoryKind.DEVICE, "a test", List.of()),
                List.of(places),
                Set.copyOf(List.of(places)).size() < places.length);
    }

    private static String header(String... places) {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        new ResultTable(new PrintStream(output, true, UTF_8)).header(setup(places), DEFAULTS);
        return output.toString(UTF_8);
    }

    private static void write(Path file, BenchSetup setup) throws IOException {
        BenchFlags.settings(Arguments.parse(Bench.COMMAND, List.of("--json", file.toString())))
                .json()
                .orElseThrow()
                .write(ResultFile.text(setup, DEFAULTS, List.of()));
    }
}
