package io.github.nccl4j.benchmarks.report;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.benchmarks.measure.Sample;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CampaignReportTest {
    private static final long GIB = 1 << 30;

    private static Sample call(String subject, String collective, long bytes, int round, double nanos) {
        return new Sample(subject, Sample.CALLS, 2, collective, "float", bytes, round, nanos);
    }

    private static Results tuned(Sample... samples) {
        return Results.EMPTY.with(
                new Results.Section("tuned-2", "", "", true, 1, List.of("a | <b>"), List.of(samples)));
    }

    private static Results ringTaking(double nanos) {
        return tuned(call("ring", "all_reduce", GIB, 0, nanos), call("c", "all_reduce", GIB, 0, 200));
    }

    @Test
    void oneSlowSizeMissesATargetThatTheMeanMeets() {
        Results results = tuned(
                call("ring", "all_reduce", GIB, 0, 100), call("c", "all_reduce", GIB, 0, 800),
                call("ring", "all_reduce", GIB / 4, 0, 100), call("c", "all_reduce", GIB / 4, 0, 50));
        assertThat(new CampaignReport(results).summary())
                .contains("| 2.00 | one round | 0.500 at all_reduce float 256 MiB | ≥ 1.5, each ≥ 1.0 | **miss** |");
    }

    @Test
    void latencyIsOurTimeOverThePeersWithinEachRound() {
        Results results = tuned(
                call("ring", "all_reduce", 8, 0, 10), call("c", "all_reduce", 8, 0, 40),
                call("ring", "all_reduce", 8, 1, 30), call("c", "all_reduce", 8, 1, 60));
        assertThat(new CampaignReport(results).summary())
                .contains("| 0.375 | 0.250 to 0.500 |", "| each ≤ 0.6 | pass |");
    }

    @Test
    void theShareOfACopyCountsEveryRanksInputAndOutput() {
        Results results =
                tuned(call("copy", "all_reduce", GIB, 0, 100), call("ring-defaults", "all_gather", GIB, 0, 200));
        assertThat(new CampaignReport(results).summary())
                .contains("| 2 ranks, 1 GiB | 0.750 |", "| each ≥ 0.7 | pass |");
    }

    @Test
    void onlyAFallOfMoreThanThreePercentIsFlagged() {
        assertThat(new CampaignReport(ringTaking(102)).fallsFrom(ringTaking(100)))
                .isEmpty();
        assertThat(new CampaignReport(ringTaking(50)).fallsFrom(ringTaking(100)))
                .isEmpty();
        assertThat(new CampaignReport(ringTaking(104)).fallsFrom(ringTaking(100)))
                .singleElement()
                .asString()
                .endsWith("2.00 became 1.92");
    }

    @Test
    void onlyWhatLiesBetweenMarkersIsReplaced(@TempDir Path directory) throws IOException {
        Path page = Files.writeString(
                directory.resolve("page.md"),
                "head\n<!-- campaign:sections -->\nstale\n<!-- /campaign:sections -->\nfoot\n");
        new CampaignReport(ringTaking(100)).writeTables(page);
        assertThat(Files.readString(page))
                .startsWith("head\n")
                .endsWith("-->\nfoot\n")
                .contains("a &#124; &#60;b&#62;")
                .doesNotContain("stale");
    }

    @Test
    void resultsComeBackAsWrittenAndAnotherVersionIsRefused(@TempDir Path directory) throws IOException {
        Path file = directory.resolve("results.json");
        ringTaking(100).write(file);
        assertThat(Results.read(file)).isEqualTo(ringTaking(100));
        Files.writeString(file, Files.readString(file).replace("\"version\":1", "\"version\":2"));
        assertThatThrownBy(() -> Results.read(file)).hasMessageContaining("not version 1");
    }
}
