package io.github.nccl4j.benchmarks.campaign;

import io.github.nccl4j.benchmarks.measure.CollectiveKind;
import io.github.nccl4j.benchmarks.measure.Sample;
import io.github.nccl4j.benchmarks.section.Selection;
import io.github.nccl4j.cli.bench.BenchNames;
import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.cli.command.Option;
import io.github.nccl4j.cli.command.UsageException;
import io.github.nccl4j.model.DataType;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;

/** The campaign's options. */
final class Flags {
    static final Option OUT = option("out", "FILE", "the results; sections that it already holds are not run again");
    static final Option SECTIONS = option(
            "sections",
            "LIST",
            "of tuned, forced, overhead, memory, startup (together: gpu, the default)\nand shm, socket (together: host)");
    static final Option RANKS = option("ranks", "LIST", "ranks (default 2,4,8 on a GPU; always 2 on host memory)");
    static final Option TYPES = option("types", "LIST", "of float, half, bfloat16");
    static final Option COLLECTIVES = option("collectives", "LIST", "of all_reduce, reduce_scatter, all_gather");
    static final Option SIZES = option("sizes", "LIST", "such as 8,64K,1G (default 8, and 16 to 1G in steps of 4)");
    static final Option MODES = option("modes", "LIST", "of calls, graph");
    static final Option SUBJECTS = option("subjects", "LIST", "of " + String.join(", ", Selection.SUBJECTS));
    static final Option ROUNDS = option("rounds", "N", "rounds (default 3)");
    static final Option CHANNELS =
            option("channels", "N", "channels of both sides in the forced sections (default 16)");
    static final Option QUICK = Option.flag("--quick", "try every path once, with a cold JIT; the figures mean little");
    static final Option TIMEOUT =
            option("timeout", "SECONDS", "kill a process that prints nothing for so long (default 30)");
    static final Option NCCL_TESTS =
            option("nccl-tests", "DIR", "the directory of all_reduce_perf and its kin, built with MPI=1");
    static final Option PROCESSES = option("processes", "N", "how many the launcher starts");
    static final Option TRANSPORT =
            option("transport", "NAME", "auto (the default), shm, socket or rdma, for both sides");
    static final Option MEMORY = option("memory", "KIND", "device (the default), or host to try the launcher");
    static final Option DOCS = option("docs", "FILE", "a page whose tables to replace");
    static final Option PLOT = option("plot", "FILE", "an SVG file to write");
    static final Option MERGED = option("merged", "FILE", "a file for all the results together");
    static final Option BASELINE =
            option("baseline", "FILE", "earlier results; a figure more than 3% worse makes the status 1");
    static final Option FIGURES = Option.flag("--figures", "also print the times by size");

    private static final List<String> METRICS = List.of(Sample.CALLS, Sample.GRAPH);

    private Flags() {}

    private static Option option(String name, String placeholder, String help) {
        return new Option("", "--" + name, placeholder, help);
    }

    static Selection selection(Arguments arguments) {
        boolean quick = arguments.has(QUICK);
        List<Integer> ranks = choose(
                        arguments, RANKS, IntStream.rangeClosed(2, 16).boxed().toList(), String::valueOf)
                .orElse(quick ? List.of(8) : List.of(2, 4, 8));
        List<Long> sizes = words(arguments, SIZES)
                .map(words ->
                        words.stream().map(Flags::size).distinct().sorted().toList())
                .orElse(quick ? List.of(8L, 256L << 10, 32L << 20) : Selection.SIZES);
        return new Selection(
                ranks,
                choose(arguments, TYPES, Selection.TYPES, BenchNames::of)
                        .orElse(quick ? List.of(DataType.FLOAT32) : Selection.TYPES),
                choose(arguments, COLLECTIVES, List.of(CollectiveKind.values()), BenchNames::of)
                        .orElse(List.of(CollectiveKind.values())),
                sizes,
                choose(arguments, MODES, METRICS, name -> name).orElse(METRICS),
                choose(arguments, SUBJECTS, Selection.SUBJECTS, name -> name).orElse(List.of()),
                arguments.integer(ROUNDS, 1, 1000).orElse(quick ? 1 : 3),
                arguments.integer(CHANNELS, 1, 64).orElse(16),
                quick);
    }

    /** Returns the choices that the option lists, in their own order. */
    static <T> Optional<List<T>> choose(Arguments arguments, Option option, List<T> choices, Function<T, String> name) {
        return words(arguments, option).map(words -> {
            List<String> names = choices.stream().map(name).toList();
            if (!names.containsAll(words)) {
                throw new UsageException(option + " has " + words + "; choose from " + String.join(", ", names));
            }
            return choices.stream()
                    .filter(choice -> words.contains(name.apply(choice)))
                    .toList();
        });
    }

    static String required(Arguments arguments, Option option) {
        return arguments.text(option).orElseThrow(() -> new UsageException(option + " is needed: " + option.help()));
    }

    private static Optional<List<String>> words(Arguments arguments, Option option) {
        return arguments.text(option).map(text -> List.of(text.split(",", -1)));
    }

    private static long size(String word) {
        if (!word.matches("[1-9][0-9]{0,8}[KMG]?")) {
            throw new UsageException(SIZES + " has '" + word + "'; give sizes such as 8,64K,1G");
        }
        return Long.parseLong(word.replaceFirst("[KMG]", ""))
                << (10 * (1 + "KMG".indexOf(word.charAt(word.length() - 1))));
    }
}
