package io.github.nccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.spi.Tuner.Collective;
import io.github.nccl4j.testing.process.ChildProcess;
import io.github.nccl4j.tuning.Rule;
import io.github.nccl4j.tuning.TableFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TuneTest {
    @TempDir
    Path directory;

    @Test
    void everyCollectiveIsTunedVerifiedAndWritten() throws IOException {
        Path file = Files.writeString(directory.resolve("t.csv"), "mine");
        String line = "tune --memory host --ranks 3 --collective all -b 4K -e 8K --seconds 1 -o " + file;
        assertThat(CliResult.of(line).err()).contains("add --replace");
        assertThat(file).hasContent("mine");

        CliResult run = CliResult.of(line + " --replace");
        assertThat(run.status()).as(run.err()).isZero();
        assertThat(run.out()).contains("[10/10] reduce up to 8,192 bytes", "tuned/default", "wrote " + file);
        assertThat(run.rows()).hasSizeGreaterThanOrEqualTo(10).allMatch(row -> Double.parseDouble(row.get(4)) > 0);
        assertThat(TableFile.read(file).byLine().values())
                .hasSize(10)
                .extracting(Rule::collective)
                .contains(Collective.values());
        assertThat(directory.toFile().list()).containsExactly("t.csv");
    }

    @Test
    @Tag("slow")
    void launchedRanksWriteOneTableWhichAJobThenLoads() throws IOException {
        Path file = directory.resolve("t.csv");
        ChildProcess.Outcome tuned = child(Map.of(), "run -n 2 tune --memory host -b 4K -e 8K --seconds 1 -o " + file);
        assertThat(tuned.status()).as(tuned.output()).isZero();
        assertThat(tuned.output()).containsOnlyOnce("wrote " + file);

        Map<String, String> variable = Map.of("NCCL4J_TUNING_FILE", file.toString());
        String bench = "bench --memory host -b 8K -e 8K -w 0 --ranks ";
        assertThat(child(variable, bench + 2)).satisfies(outcome -> {
            assertThat(outcome.status()).isZero();
            assertThat(outcome.output()).doesNotContain("has no row");
        });
        assertThat(child(variable, bench + 3).output())
                .containsOnlyOnce("has no row for a communicator with memory host, ranks 3");
        Files.writeString(file, Files.readString(file).replace(",8192,", ",lots,"));
        assertThat(child(variable, "run -n 2 " + bench + 2).output())
                .contains("line 3: max_bytes is 'lots'")
                .doesNotContain("Exception");
        assertThat(child(variable, bench + 2).output())
                .contains("line 3: max_bytes is 'lots'")
                .hasLineCount(1);
    }

    private static ChildProcess.Outcome child(Map<String, String> environment, String line) {
        return ChildProcess.run(
                environment,
                ChildProcess.command(List.of(ChildProcess.NATIVE_ACCESS), Main.class.getName(), line.split(" ")));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            -b 0                  | give a first size
            -b 2M -e 1M           | give a first size
            -e 8                  | too small
            --collective scatter  | one of all_reduce
            --seconds 0           | from 1
            -o DIR                | not a plain
            -o DIR/none/t.csv     | not a writable directory
            -e 1000000G           | lower -e
            """)
    void aBadCommandLineIsRefusedBeforeAnyWork(String options, String message) {
        CliResult run =
                CliResult.of(("tune --memory host -o DIR/t.csv " + options).replace("DIR", directory.toString()));
        assertThat(run.status()).isNotZero();
        assertThat(run.err()).contains(message);
        assertThat(run.out()).isEmpty();
        assertThat(directory).isEmptyDirectory();
    }
}
