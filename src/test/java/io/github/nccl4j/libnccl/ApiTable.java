package io.github.nccl4j.libnccl;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Reads the table in {@code docs/nccl-api.md}. */
final class ApiTable {
    private static final Pattern FUNCTION = Pattern.compile("`(nccl\\w+)`");

    private ApiTable() {}

    /** Returns each function of the first column with the version code of the fourth. */
    static Map<String, Integer> versions() {
        Map<String, Integer> versions = new TreeMap<>();
        try {
            for (String line : Files.readAllLines(Path.of("docs", "nccl-api.md"))) {
                if (line.startsWith("| `nccl")) {
                    String[] cells = line.split("\\|", -1);
                    int code = code(cells[4].strip());
                    FUNCTION.matcher(cells[1]).results().forEach(match -> versions.put(match.group(1), code));
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return versions;
    }

    private static int code(String version) {
        if (version.equals("none")) {
            return Integer.MAX_VALUE;
        }
        String[] parts = (version + ".0").split("\\.", -1);
        return 20_000 + 100 * Integer.parseInt(parts[1]) + Integer.parseInt(parts[2]);
    }
}
