package io.github.nccl4j.benchmarks.campaign;

import com.google.gson.JsonParseException;
import io.github.nccl4j.benchmarks.measure.Sample;
import io.github.nccl4j.benchmarks.report.Results;
import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.cli.command.UsageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Runs the sections that a file lacks, and saves the file after each. */
final class SectionRunner implements AutoCloseable {
    /** What a section's processes gave. */
    record SectionOutput(String failure, List<String> notes, List<Sample> samples) {}

    @FunctionalInterface
    interface Work {
        SectionOutput run() throws IOException;
    }

    final Path scratch;
    final Duration silence;

    private final Path file;
    private Results results;

    SectionRunner(Arguments arguments) throws IOException {
        this.file = Path.of(Flags.required(arguments, Flags.OUT));
        this.silence =
                Duration.ofSeconds(arguments.integer(Flags.TIMEOUT, 1, 86_400).orElse(30));
        this.results = Files.exists(file) ? Results.read(file) : Results.EMPTY;
        results.write(file);
        this.scratch = Files.createTempDirectory("nccl4j-campaign");
    }

    void run(String name, String settings, boolean complete, Work work) throws IOException {
        Optional<Results.Section> done =
                results.section(name).filter(section -> section.failure().isEmpty());
        if (done.isPresent()) {
            if (!done.get().settings().equals(settings)) {
                throw new UsageException(file + " holds " + name + " with other settings; name another file");
            }
            System.out.println(name + ": already in " + file);
            return;
        }
        long start = System.nanoTime();
        SectionOutput outcome;
        try {
            outcome = work.run();
        } catch (IOException | JsonParseException e) {
            outcome = new SectionOutput(e.toString(), List.of(), List.of());
        }
        double seconds = (double) (System.nanoTime() - start) / 1e9;
        List<String> notes = new ArrayList<>(new LinkedHashSet<>(outcome.notes()));
        notes.add("Java " + Runtime.version().feature());
        results = results.with(new Results.Section(
                name,
                settings,
                outcome.failure(),
                complete && outcome.failure().isEmpty(),
                seconds,
                notes,
                outcome.samples()));
        results.write(file);
        System.out.printf(
                Locale.ROOT,
                "%s: %.1f s, %s%n",
                name,
                seconds,
                outcome.failure().isEmpty() ? "ok" : "FAILED: " + outcome.failure());
    }

    Results results() {
        return results;
    }

    @Override
    public void close() throws IOException {
        try (var paths = Files.walk(scratch)) {
            for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(path);
            }
        }
    }
}
