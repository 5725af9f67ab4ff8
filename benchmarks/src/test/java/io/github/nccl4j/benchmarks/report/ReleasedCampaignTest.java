package io.github.nccl4j.benchmarks.report;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import com.google.gson.JsonParser;
import io.github.nccl4j.benchmarks.section.Selection;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * A file that commit 69ecb8e wrote, with {@code scripts/campaign run --sections host --quick --sizes 8,256K}. Users keep
 * such files as baselines, so never edit it. The machine was busy, and the figures mean nothing.
 */
class ReleasedCampaignTest {
    private final Path file;

    ReleasedCampaignTest() throws URISyntaxException {
        file = Path.of(getClass().getResource("/released/campaign.json").toURI());
    }

    @Test
    void nothingIsLostInReadingIt(@TempDir Path directory) throws IOException {
        Path copy = directory.resolve("copy.json");
        Results.read(file).write(copy);
        assertThat(JsonParser.parseString(Files.readString(copy)))
                .isEqualTo(JsonParser.parseString(Files.readString(file)));
    }

    /** A campaign goes on with a file only if its sections' settings are the same text. */
    @Test
    void itsSettingsAreStillWrittenAlike() throws IOException {
        Gson json = new Gson();
        assertThat(Results.read(file).sections())
                .hasSize(2)
                .allSatisfy(section -> assertThat(json.toJson(json.fromJson(section.settings(), Selection.class)))
                        .isEqualTo(section.settings()));
    }

    @Test
    void itServesAReportAndIsNoWorseThanItself() throws IOException {
        Results results = Results.read(file);
        CampaignReport report = new CampaignReport(results);
        assertThat(report.summary()).contains("| shm |", "| socket |", "Open MPI");
        assertThat(report.fallsFrom(results)).isEmpty();
    }
}
