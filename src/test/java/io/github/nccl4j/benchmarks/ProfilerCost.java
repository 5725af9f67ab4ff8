package io.github.nccl4j.benchmarks;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.cli.bench.Bench;
import io.github.nccl4j.cli.bench.BenchFlags;
import io.github.nccl4j.cli.bench.BenchSettings;
import io.github.nccl4j.cli.bench.ResultRow;
import io.github.nccl4j.cli.bench.SeriesTimer;
import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.cli.measure.RankCalls;
import io.github.nccl4j.cli.measure.Series;
import io.github.nccl4j.cli.measure.Workload;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Tuner.Collective;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Measures what the inspector costs, and how its bus bandwidth compares with that of {@code nccl4j bench}, whose timer
 * times the calls. The arguments are any of {@code ring}, {@code nccl} and {@code host}.
 */
public final class ProfilerCost {
    private static final int RANKS = 2;
    private static final int ROUNDS = 9;
    private static final long SMALL = 1 << 20;
    private static final long LARGE = 64 << 20;
    private static final Series SERIES = new Series(Collective.ALL_REDUCE, DataType.FLOAT32, ReduceOp.SUM, RANKS);
    private static final ObjectMapper JSON = new ObjectMapper();

    /** Runs a body on fresh ranks, which are closed when it returns. */
    private interface Ranks {
        void run(Config.Builder config, Consumer<Communicator> body);
    }

    private final String name;
    private final Ranks ranks;
    private final int calls;
    private final Path directory;

    private ProfilerCost(String name, Ranks ranks, int calls, Path directory) {
        this.name = name;
        this.ranks = ranks;
        this.calls = calls;
        this.directory = directory;
    }

    public static void main(String[] arguments) throws IOException {
        if (arguments.length == 0 || !List.of("ring", "nccl", "host").containsAll(List.of(arguments))) {
            System.err.println("profiler-cost: name any of ring, nccl and host");
            System.exit(2);
        }
        Path directory = Files.createTempDirectory("nccl4j-profiler-cost");
        try {
            for (String name : arguments) {
                switch (name) {
                    case "ring" -> new ProfilerCost(name, onRing(MemoryKind.DEVICE), 600, directory).report();
                    case "host" -> new ProfilerCost(name, onRing(MemoryKind.HOST), 200, directory).report();
                    default -> onLibnccl(directory);
                }
            }
        } finally {
            for (Path file : list(directory)) {
                Files.delete(file);
            }
            Files.delete(directory);
        }
    }

    /** One at a time, since ring communicators that are open together get different shares of the GPU. */
    private static Ranks onRing(MemoryKind memory) {
        return (config, body) -> {
            try (LocalRanks made = Communicator.initAll(
                    RANKS, config.engine(Engine.RING).memory(memory).build())) {
                made.run(body);
            }
        };
    }

    /** Making a communicator takes seconds, so every round wraps the same one. */
    private static void onLibnccl(Path directory) throws IOException {
        try (LocalRanks owners = Communicator.initAll(
                RANKS, config().engine(Engine.NCCL).maxCtas(32).build())) {
            Ranks wrapped = (config, body) -> {
                List<Communicator> made = owners.stream()
                        .map(owner -> Communicator.wrap(owner.nccl().address(), config.build()))
                        .toList();
                try {
                    owners.run(owner -> body.accept(made.get(owner.rank())));
                } finally {
                    made.forEach(Communicator::close);
                }
            };
            new ProfilerCost("nccl", wrapped, 600, directory).report();
        }
    }

    private static Config.Builder config() {
        return Config.builder().timeout(Duration.ofSeconds(10)).profilers();
    }

    private void report() throws IOException {
        measure(false, SMALL, calls, true);
        measure(true, SMALL, calls, true);
        inspect(SMALL, calls);

        // Off twice: the ratio of those two is what noise alone gives.
        double[][] nanos = new double[3][ROUNDS];
        double[] inspected = new double[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
            for (int turn = 0; turn < nanos.length; turn++) {
                int arm = (round + turn) % nanos.length;
                nanos[arm][round] = measure(arm == 2, SMALL, calls, false);
            }
            inspected[round] = inspect(SMALL, calls);
        }
        System.out.printf(
                Locale.ROOT,
                "%s, 1 MiB, %d rounds: off %.2f us, on %.2f us; on/off %s; off/off %s%n",
                name,
                ROUNDS,
                median(nanos[0]) / 1e3,
                median(nanos[2]) / 1e3,
                ratios(nanos[2], nanos[0]),
                ratios(nanos[1], nanos[0]));
        compare(SMALL, nanos[2], inspected);

        int fewer = calls / 20;
        compare(LARGE, new double[] {measure(true, LARGE, fewer, false)}, new double[] {inspect(LARGE, fewer)});
    }

    private void compare(long bytes, double[] benchNanos, double[] inspected) {
        double[] bench = Arrays.stream(benchNanos)
                .map(nanos -> bytes * SERIES.busFactor() / nanos)
                .toArray();
        System.out.printf(
                Locale.ROOT,
                "%s, %d MiB busbw: inspector %.2f GB/s, benchmark %.2f GB/s; inspector/benchmark %s%n",
                name,
                bytes >> 20,
                median(inspected),
                median(bench),
                ratios(inspected, bench));
    }

    /** Returns the benchmark's nanoseconds for a call, out of place and in place together. */
    private double measure(boolean profiled, long bytes, int timedCalls, boolean warmJit) {
        BenchSettings settings = BenchFlags.settings(Arguments.parse(
                Bench.COMMAND,
                List.of("-b", "8", "-e", String.valueOf(bytes), "-n", String.valueOf(timedCalls), "-c", "0")));

        ResultRow[] rows = new ResultRow[RANKS];
        ranks.run(profiled ? config().profilers("inspector").profileDirectory(directory) : config(), comm -> {
            try (RankCalls rankCalls = new RankCalls(comm);
                    Workload workload = new Workload(rankCalls, SERIES.type(), bytes)) {
                SeriesTimer timer = new SeriesTimer(rankCalls, settings, SERIES, workload);
                if (warmJit) {
                    timer.warmJit(Duration.ofMillis(500));
                }
                rows[comm.rank()] = timer.measure(bytes);
            }
        });
        return (rows[0].outOfPlace().micros() + rows[0].inPlace().micros()) * 1e3 / 2;
    }

    /** Returns the inspector's bus bandwidth over the calls that the benchmark timed, and deletes its files. */
    private double inspect(long bytes, int timedCalls) throws IOException {
        long seen = 0;
        double inverses = 0;
        for (Path file : list(directory)) {
            int index = 0;
            for (String text : Files.readAllLines(file)) {
                // Most lines of a warm-up are of other sizes, and parsing them would take seconds.
                JsonNode line = text.contains(String.valueOf(bytes)) ? JSON.readTree(text) : JSON.nullNode();
                // The timer makes one untimed call before each series.
                if (line.path("bytes").asLong() == bytes && index++ % (timedCalls + 1) != 0) {
                    seen++;
                    inverses += 1 / line.get("busbw_gb_s").asDouble();
                }
            }
            Files.delete(file);
        }
        if (seen != 2L * RANKS * timedCalls) {
            System.out.println(
                    name + ": the inspector wrote " + seen + " of the " + 2 * RANKS * timedCalls + " timed calls");
        }
        return seen / inverses;
    }

    private static List<Path> list(Path directory) throws IOException {
        try (Stream<Path> files = Files.list(directory)) {
            return files.toList();
        }
    }

    /** Returns the median of the rounds' ratios, and their range. */
    private static String ratios(double[] over, double[] under) {
        double[] ratios = IntStream.range(0, over.length)
                .mapToDouble(round -> over[round] / under[round])
                .sorted()
                .toArray();
        String median = String.format(Locale.ROOT, "%.3f", median(ratios));
        return ratios.length == 1
                ? median
                : median + String.format(Locale.ROOT, " (%.3f to %.3f)", ratios[0], ratios[ratios.length - 1]);
    }

    private static double median(double[] values) {
        return Arrays.stream(values).sorted().toArray()[values.length / 2];
    }
}
