package io.github.nccl4j.benchmarks.report;

import com.google.gson.Gson;
import com.google.gson.JsonParseException;
import io.github.nccl4j.benchmarks.measure.Sample;
import io.github.nccl4j.cli.command.UsageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A campaign's file. docs/performance.md describes its format. */
public record Results(String format, int version, List<Section> sections) {
    private static final String FORMAT = "nccl4j-campaign";
    private static final int VERSION = 1;
    private static final Gson JSON = new Gson();

    public static final Results EMPTY = new Results(FORMAT, VERSION, List.of());

    /**
     * What one process measured.
     *
     * @param failure empty if it succeeded
     * @param complete whether it succeeded with everything that the targets name
     */
    public record Section(
            String name,
            String settings,
            String failure,
            boolean complete,
            double seconds,
            List<String> notes,
            List<Sample> samples) {}

    public static Results read(Path file) throws IOException {
        try {
            Results results = JSON.fromJson(Files.readString(file), Results.class);
            if (results != null
                    && FORMAT.equals(results.format)
                    && results.version == VERSION
                    && results.sections != null) {
                return results;
            }
        } catch (JsonParseException e) {
            throw new UsageException(file + " is not a campaign's JSON (" + e.getMessage() + "); name another file");
        }
        throw new UsageException(
                file + " is not version " + VERSION + " of " + FORMAT + "; name a file that this campaign wrote");
    }

    public Optional<Section> section(String name) {
        return sections.stream().filter(section -> section.name.equals(name)).findFirst();
    }

    /** Adds a section, in place of any of the same name. */
    public Results with(Section section) {
        Map<String, Section> byName = new LinkedHashMap<>();
        sections.forEach(old -> byName.put(old.name, old));
        byName.put(section.name, section);
        return new Results(format, version, List.copyOf(byName.values()));
    }

    public void write(Path file) throws IOException {
        replace(file, JSON.toJson(this) + "\n");
    }

    /** Replaces a file in one step, so that it holds either the old text or the new. */
    static void replace(Path file, String text) throws IOException {
        Path draft = file.resolveSibling(
                "." + file.getFileName() + "." + ProcessHandle.current().pid());
        try {
            Files.move(Files.writeString(draft, text), file, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(draft);
        }
    }
}
