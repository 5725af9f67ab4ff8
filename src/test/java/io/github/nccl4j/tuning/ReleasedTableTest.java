package io.github.nccl4j.tuning;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.tuning.TableFile.TableRow;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;

/**
 * A table that commit 69ecb8e wrote, with {@code nccl4j tune --memory host --ranks 3 --collective all -b 256K -e 2M}.
 * Users keep such files, so never edit it.
 */
class ReleasedTableTest {
    private final Path file;

    ReleasedTableTest() throws URISyntaxException {
        file = Path.of(getClass().getResource("/released/tuning.csv").toURI());
    }

    @Test
    void everyRowIsRead() throws IOException {
        List<String> lines = Files.readAllLines(file);
        TuningTable table = TableFile.read(file);
        assertThat(table.byLine()).hasSize(20).hasSize(lines.size() - 1).allSatisfy((line, rule) -> {
            assertThat(rule.shape()).isEqualTo(new CommunicatorShape(MemoryKind.HOST, 3, "shm", 1));
            assertThat(rule.choice()).isEqualTo(Choice.DEFAULT);
            assertThat(lines.get(line - 1))
                    .contains(",%s,%d,%d,"
                            .formatted(
                                    rule.collective().name().toLowerCase(Locale.ROOT),
                                    rule.minBytes(),
                                    rule.maxBytes()));
        });
    }

    /** The tuner kept the defaults, so the cells are filled in as a user would. */
    @Test
    void theColumnsOfAChoiceKeepTheirMeaning() throws IOException {
        TuningTable table = TableFile.parse("edited", Files.readString(file).replace(",,,,", ",1,64,4096,"));
        assertThat(table.byLine().values()).extracting(Rule::choice).containsOnly(new Choice(1, 64, 4096));
    }

    @Test
    void aNewTableHasTheSameHeaderAndRows() throws IOException {
        List<TableRow> entries = TableFile.read(file).byLine().values().stream()
                .map(rule -> new TableRow(rule, 0, 0, "note"))
                .toList();
        String measurements = "(?m),[0-9.]+,[0-9.]+,[^,\n]*$";
        assertThat(TableFile.format(entries).replaceAll(measurements, "").lines())
                .containsExactlyElementsOf(Files.readString(file)
                        .replaceAll(measurements, "")
                        .lines()
                        .toList());
    }
}
