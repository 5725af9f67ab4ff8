package io.github.nccl4j.benchmarks.campaign;

import io.github.nccl4j.benchmarks.peer.Subjects;
import io.github.nccl4j.benchmarks.report.CampaignReport;
import io.github.nccl4j.benchmarks.report.Results;
import io.github.nccl4j.benchmarks.section.Selection;
import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.cli.command.Command;
import io.github.nccl4j.cli.command.Option;
import io.github.nccl4j.cli.command.UsageException;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** The command line of scripts/campaign. The status is 1 if a section failed or a figure fell, and 2 for bad usage. */
public final class Campaign {
    private static final List<Command> COMMANDS = List.of(
            command(
                    "run",
                    "Measure on this machine.",
                    List.of(
                            Flags.OUT,
                            Flags.SECTIONS,
                            Flags.RANKS,
                            Flags.TYPES,
                            Flags.COLLECTIVES,
                            Flags.SIZES,
                            Flags.MODES,
                            Flags.SUBJECTS,
                            Flags.ROUNDS,
                            Flags.CHANNELS,
                            Flags.QUICK,
                            Flags.TIMEOUT,
                            Flags.BASELINE,
                            Flags.FIGURES),
                    "",
                    Campaign::run),
            command(
                    "cluster",
                    "Measure beside nccl-tests, one process to a GPU.",
                    List.of(
                            Flags.OUT,
                            Flags.NCCL_TESTS,
                            Flags.PROCESSES,
                            Flags.TRANSPORT,
                            Flags.MEMORY,
                            Flags.TYPES,
                            Flags.COLLECTIVES,
                            Flags.SIZES,
                            Flags.ROUNDS,
                            Flags.TIMEOUT,
                            Flags.BASELINE,
                            Flags.FIGURES),
                    "LAUNCHER...",
                    Campaign::cluster),
            command(
                    "report",
                    "Judge saved results. Of two sections with one name, the later file's counts.",
                    List.of(Flags.DOCS, Flags.PLOT, Flags.MERGED, Flags.BASELINE, Flags.FIGURES),
                    "RESULTS...",
                    Campaign::merge));

    @FunctionalInterface
    private interface ResultSource {
        Results results(Arguments arguments) throws IOException;
    }

    private Campaign() {}

    public static void main(String[] words) {
        Optional<Command> named = COMMANDS.stream()
                .filter(command -> words.length > 0 && command.name().equals(words[0]))
                .findFirst();
        if (named.isEmpty()) {
            System.out.println("Usage: campaign run | cluster | report | jmh [--help] [option...]");
            System.exit(List.of(words).equals(List.of("--help")) ? 0 : 2);
        }
        Command command = named.orElseThrow();
        List<String> rest = List.of(words).subList(1, words.length);
        try {
            if (Arguments.asksForHelp(command, rest)) {
                System.out.print(command.help().replaceFirst("nccl4j", "campaign"));
            } else {
                command.action().accept(Arguments.parse(command, rest), System.out);
            }
        } catch (UsageException e) {
            System.err.println("campaign: " + String.valueOf(e.getMessage()).replace("see nccl4j ", "see campaign "));
            System.exit(2);
        }
    }

    private static Command command(
            String name, String summary, List<Option> options, String operands, ResultSource source) {
        return new Command(name, summary, options, operands, (arguments, out) -> {
            try {
                Optional<String> file = arguments.text(Flags.BASELINE);
                Results baseline = file.isPresent() ? Results.read(Path.of(file.get())) : Results.EMPTY;
                System.exit(report(source.results(arguments), baseline, arguments, out) ? 0 : 1);
            } catch (IOException e) {
                throw new UsageException(e + "; check that file and its directory");
            }
        });
    }

    private static Results run(Arguments arguments) throws IOException {
        Selection selection = Flags.selection(arguments);
        List<String> sections = LocalSections.sections(arguments);
        int room = Subjects.blocksPerRank(Collections.max(selection.ranks()));
        if (sections.contains("forced") && selection.channels() > room) {
            throw new UsageException(
                    "libnccl would hang with " + selection.channels() + " channels; set --channels to at most " + room);
        }
        try (SectionRunner runner = new SectionRunner(arguments)) {
            new LocalSections(runner, selection).run(sections);
            return runner.results();
        }
    }

    private static Results cluster(Arguments arguments) throws IOException {
        ClusterSections cluster = new ClusterSections(arguments);
        try (SectionRunner runner = new SectionRunner(arguments)) {
            cluster.run(runner);
            return runner.results();
        }
    }

    private static Results merge(Arguments arguments) throws IOException {
        if (arguments.operands().isEmpty()) {
            throw new UsageException("name one or more files of results after the options");
        }
        Results all = Results.EMPTY;
        for (String file : arguments.operands()) {
            for (Results.Section section : Results.read(Path.of(file)).sections()) {
                all = all.with(section);
            }
        }
        return all;
    }

    private static boolean report(Results results, Results baseline, Arguments arguments, PrintStream out)
            throws IOException {
        CampaignReport report = new CampaignReport(results);
        out.println((arguments.has(Flags.FIGURES) ? report.figures() : "") + "\n" + report.summary());
        List<String> falls = report.fallsFrom(baseline);
        falls.forEach(out::println);
        if (arguments.has(Flags.DOCS)) {
            report.writeTables(Path.of(Flags.required(arguments, Flags.DOCS)));
        }
        if (arguments.has(Flags.PLOT)) {
            report.writePlot(Path.of(Flags.required(arguments, Flags.PLOT)));
        }
        if (arguments.has(Flags.MERGED)) {
            results.write(Path.of(Flags.required(arguments, Flags.MERGED)));
        }
        return falls.isEmpty()
                && results.sections().stream()
                        .allMatch(section -> section.failure().isEmpty());
    }
}
