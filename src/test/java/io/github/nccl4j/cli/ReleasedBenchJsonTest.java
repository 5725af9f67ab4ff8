package io.github.nccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Users' scripts read the benchmark's JSON. The resource is what commit 69ecb8e wrote for {@link #COMMAND}; never edit it. */
class ReleasedBenchJsonTest {
    private static final String COMMAND = "bench --memory host --ranks 2 --collective all -b 1K -e 64K -f 64 -n 3 -w 1";

    /** Measurements, versions and sentences, of which only the type must stay. */
    private static final Pattern FREE = Pattern.compile(".*/(time_us|\\w+_gb_s|nccl4j|java|reason|caveat|device)");

    @Test
    void theSameCommandStillWritesEveryField(@TempDir Path directory) throws IOException {
        Path file = directory.resolve("bench.json");
        CliResult result = CliResult.of(COMMAND + " --json " + file);
        assertThat(result.status()).as(result.err()).isZero();
        try (InputStream resource = getClass().getResourceAsStream("/released/bench.json")) {
            JsonNode released = new ObjectMapper().readTree(resource);
            assertThat(released.get("results")).hasSize(6);
            assertKeeps("", released, new ObjectMapper().readTree(file.toFile()));
        }
    }

    private static void assertKeeps(String path, JsonNode released, JsonNode written) {
        assertThat(written.getNodeType()).as("the type of %s", path).isEqualTo(released.getNodeType());
        if (released.isObject()) {
            released.properties()
                    .forEach(field ->
                            assertKeeps(path + "/" + field.getKey(), field.getValue(), written.path(field.getKey())));
        } else if (released.isArray()) {
            assertThat(written).as(path).hasSameSizeAs(released);
            for (int index = 0; index < released.size(); index++) {
                assertKeeps(path + "/" + index, released.get(index), written.get(index));
            }
        } else if (!FREE.matcher(path).matches()) {
            assertThat(written.asText()).as(path).isEqualTo(released.asText());
        }
    }
}
