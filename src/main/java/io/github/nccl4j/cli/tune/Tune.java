package io.github.nccl4j.cli.tune;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.cli.command.Command;
import io.github.nccl4j.cli.command.Option;
import io.github.nccl4j.cli.command.OutputFile;
import io.github.nccl4j.cli.command.UsageException;
import io.github.nccl4j.cli.command.Version;
import io.github.nccl4j.cli.measure.CommandRanks;
import io.github.nccl4j.cli.measure.RankCalls;
import io.github.nccl4j.cli.measure.Workload;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.spi.Tuner.Collective;
import io.github.nccl4j.text.Text;
import io.github.nccl4j.tuning.SwitchableAdvisor;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** {@code nccl4j tune}: makes the ranks, has each run a {@link TableBuilder}, and writes rank 0's table. */
public final class Tune {
    private static final List<Collective> COLLECTIVES = List.of(Collective.values());

    private static final int DAY_SECONDS = 86_400;

    private static final Option OUTPUT = new Option("-o", "--output", "FILE", "the table (nccl4j-tuning.csv)");
    private static final Option REPLACE = Option.flag("--replace", "replace that file if it exists");
    private static final Option MIN = new Option("-b", "--minbytes", "SIZE", "first size, which is then doubled (1K)");
    private static final Option MAX =
            new Option("-e", "--maxbytes", "SIZE", "largest size (64M, or 8M on host memory)");
    private static final Option COLLECTIVE =
            new Option("", "--collective", "NAME", Arguments.names(COLLECTIVES, Text::name) + ", all (all_reduce)");
    private static final Option SECONDS =
            new Option("", "--seconds", "N", "measure for about this long, or longer if single calls are slow (30)");
    private static final Option RANKS =
            new Option("", "--ranks", "N", "ranks in this process (one a GPU, and at least 2)");

    private static final Option MAX_CTAS = new Option("", "--max-ctas", "N", "the job's maxCtas, if it sets one");

    public static final Command COMMAND = new Command(
            "tune",
            "Measure the ring engine on this machine, and write a tuning table.",
            List.of(
                    OUTPUT,
                    REPLACE,
                    MIN,
                    MAX,
                    COLLECTIVE,
                    SECONDS,
                    RANKS,
                    CommandRanks.MEMORY,
                    MAX_CTAS,
                    CommandRanks.TIMEOUT),
            Tune::run);

    private Tune() {}

    private static void run(Arguments arguments, PrintStream out) {
        Map<Integer, SwitchableAdvisor> advisors = new ConcurrentHashMap<>();
        Tuner tuner = rank -> advisors.computeIfAbsent(rank.rank(), _ -> new SwitchableAdvisor(rank));
        Config.Builder config =
                CommandRanks.config(arguments, DAY_SECONDS).engine(Engine.RING).plugin(tuner);
        arguments.integer(MAX_CTAS, 1, Integer.MAX_VALUE).ifPresent(config::maxCtas);
        CommandRanks ranks = new CommandRanks(config.build(), arguments, RANKS);
        TuneSettings settings = settings(arguments, ranks.isOnHost(), ranks.size());
        OutputFile file = ranks.hasRankZero()
                ? OutputFile.of(OUTPUT, arguments.text(OUTPUT).orElse("nccl4j-tuning.csv"), arguments.has(REPLACE))
                : null;
        ranks.run(List.of(), settings.maxBytes(), comm -> {
            String table = measure(comm, Objects.requireNonNull(advisors.get(comm.rank())), settings, out);
            if (file != null && comm.rank() == 0) {
                write(table, file, out);
            }
        });
    }

    private static String measure(
            Communicator comm, SwitchableAdvisor advisor, TuneSettings settings, PrintStream out) {
        String note = "measured by nccl4j " + Version.text() + " on "
                + comm.device().map(Device::name).orElse("host memory");
        PrintStream progress = comm.rank() == 0 ? out : new PrintStream(OutputStream.nullOutputStream());
        try (RankCalls rankCalls = new RankCalls(comm);
                Workload workload = new Workload(rankCalls, DataType.FLOAT32, settings.maxBytes())) {
            ChoiceTimer timer = new RankChoiceTimer(rankCalls, workload, advisor);
            return new TableBuilder(timer, advisor.rank(), settings, note, progress).run();
        }
    }

    private static void write(String table, OutputFile file, PrintStream out) {
        try {
            file.write(table);
        } catch (IOException e) {
            out.print(table);
            throw new Nccl4jException("cannot write " + file.path() + " (" + e + "); save the table printed above", e);
        }
        out.println("# wrote " + file.path() + "; set NCCL4J_TUNING_FILE to it on every rank");
    }

    private static TuneSettings settings(Arguments arguments, boolean onHost, int ranks) {
        Optional<Long> first = arguments.bytes(MIN);
        long max = arguments.bytes(MAX).orElse(Math.max(first.orElse(0L), onHost ? 8L << 20 : 64L << 20));
        long min = first.orElse(Math.min(1024, max));
        if (min < 1 || min > max) {
            throw new UsageException(MIN + " is " + Text.number(min) + " and " + MAX + " is " + Text.number(max)
                    + "; give a first size from 1 to the largest");
        }
        TuneSettings settings = new TuneSettings(
                arguments.oneOrAll(COLLECTIVE, COLLECTIVES, Text::name).orElse(List.of(Collective.ALL_REDUCE)),
                min,
                max,
                Duration.ofSeconds(arguments.integer(SECONDS, 1, DAY_SECONDS).orElse(30)));
        List<Collective> measurable = settings.ranges(ranks).stream()
                .map(TuneSettings.Range::collective)
                .toList();
        if (!measurable.containsAll(settings.collectives())) {
            throw new UsageException(MAX + " is too small to give each of " + ranks + " ranks 16 bytes; raise it");
        }
        return settings;
    }
}
