package io.github.nccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.github.nccl4j.testing.GpuTest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class BenchTest {
    private static final String QUICK = "bench --memory host -w 0 -n 1 ";
    private static final String EVERYTHING = "--collective all -d all -o all -b 200 -e 200K -f 1024";

    /** Ten types, with five reductions for two collectives and none for the third, at two sizes. */
    private static final int EVERYTHING_ROWS = 10 * (5 + 5 + 1) * 2;

    @ParameterizedTest
    @ValueSource(ints = {1, 3, 4})
    void everyCollectiveTypeAndReductionIsRightOnTheHost(int ranks) {
        assertAllRight(CliResult.of(QUICK + EVERYTHING + " --ranks " + ranks), EVERYTHING_ROWS);
    }

    @Test
    @GpuTest
    void everyCollectiveTypeAndReductionIsRightOnTheGpu() {
        for (int ranks : new int[] {3, 4}) {
            CliResult run = CliResult.of("bench --engine ring -g 1 -w 0 -n 1 " + EVERYTHING + " --ranks " + ranks);
            assertAllRight(run, EVERYTHING_ROWS);
            assertThat(run.out()).contains("# Device: GPU 0", "# Transport: P2P", "nothing about NVLink or a network");
        }
    }

    @Test
    @GpuTest
    void withNoFlagsItRunsOnTheGpu() {
        CliResult run = CliResult.of("bench");
        assertAllRight(run, 12);
        assertThat(run.out()).contains("on device memory");
    }

    @Test
    @GpuTest
    void aSizeBeyondTheGpusMemoryGetsOneLine() {
        CliResult run = CliResult.of("bench -g 1 -e 4096G");
        assertThat(run.status()).isOne();
        assertThat(run.err()).contains("lower -e or --ranks").hasLineCount(1);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            -b 8 -e 100 -f 3                                            | 8/2 24/6 72/18
            -b0 -e4 -f2 -d int8                                         | 0/0 1/1 2/2 4/4
            --minbytes=1k --maxbytes 2K --stepbytes 0.5KiB              | 1024/256 1536/384 2048/512
            -b 1M -e 2M                                                 | 1048576/262144 2097152/524288
            -b 8 -e 16 -i 1 -f 0x2                                      | 8/2 16/4
            -e 1003 -d double                                           | 1000/125
            -b 40 -e 1000 -f 25 --ranks 3 --collective all_gather       | 0/0 960/80
            -e 1000 --ranks 3 -d half --collective reduce_scatter -w 1  | 960/160
            """)
    void sizesAndCountsAreThoseOfNcclTests(String flags, String sizesAndCounts) {
        assertThat(CliResult.of(QUICK + flags).rows().stream().map(row -> row.get(0) + "/" + row.get(1)))
                .containsExactly(sizesAndCounts.split(" "));
    }

    @Test
    void theHeaderNamesTheEngineItsReasonTheDevicesAndTheTransports() {
        assertThat(CliResult.of(QUICK + "-e 8 --engine ring").out())
                .containsPattern("# Engine: ring, on host memory \\(.+\\)")
                .containsPattern("# Device: host memory.*: ranks 0, 1")
                .containsPattern("# Transport: SHM.*: 0->1 1->0");
    }

    @Test
    void uncheckedResultsAreNotCalledRight() {
        CliResult run = CliResult.of(QUICK + "-e 8 -c 0");
        assertThat(run.rows().getFirst()).containsSubsequence("N/A", "N/A");
        assertThat(run.out()).contains("not checked").doesNotContain("OK");
    }

    @ParameterizedTest
    @CsvSource({"all_reduce, 1.5, 0", "all_reduce, 1.5, 1", "reduce_scatter, 0.75, 2", "all_gather, 0.75, 3"})
    void theFileHoldsBandwidthsAsNcclTestsDefinesThem(
            String collective, double busFactor, int average, @TempDir Path directory) throws IOException {
        Path file = Files.writeString(directory.resolve("results.json"), "old");
        assertAllRight(
                CliResult.of(
                        QUICK + "-e 64K --ranks 4 --collective " + collective + " -a " + average + " --json " + file),
                1);
        JsonNode json = new ObjectMapper().readTree(file.toFile());
        assertThat(json.get("version").asInt()).isOne();
        assertThat(json.get("edges")).hasSize(4);
        assertThat(json.at("/results/0/collective").asText()).isEqualTo(collective);
        for (String placement : List.of("out_of_place", "in_place")) {
            JsonNode figures = json.at("/results/0/" + placement);
            double algbw = 65_536 / 1e9 / (figures.get("time_us").asDouble() / 1e6);
            assertThat(figures.get("algbw_gb_s").asDouble()).isCloseTo(algbw, withinPercentage(1e-6));
            assertThat(figures.get("busbw_gb_s").asDouble()).isCloseTo(algbw * busFactor, withinPercentage(1e-6));
            assertThat(figures.get("wrong")).hasToString("0");
        }
        assertThat(directory.toFile().list()).containsExactly("results.json");
    }

    private static void assertAllRight(CliResult run, int rows) {
        assertThat(run.status()).as(run.out() + run.err()).isZero();
        assertThat(run.rows())
                .hasSize(rows)
                .allMatch(row -> row.size() == 13
                        && row.get(8).equals("0")
                        && row.get(12).equals("0"));
    }
}
