package io.github.nccl4j.cli.tune;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.cli.command.Command;
import io.github.nccl4j.cli.command.Option;
import io.github.nccl4j.cli.command.UsageException;
import io.github.nccl4j.cli.command.Version;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.error.AllocationException;
import io.github.nccl4j.launch.Placement;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.spi.Tuner.Collective;
import io.github.nccl4j.text.Text;
import io.github.nccl4j.tuning.SwitchableAdvisor;
import io.github.nccl4j.tuning.TableFile;
import java.io.OutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** {@code nccl4j tune}: makes the ranks, has each run a {@link Session}, and writes rank 0's table. */
public final class Tune {
    private static final List<Collective> COLLECTIVES = List.of(Collective.values());
    private static final int MAX_RANKS = 256;
    private static final int DAY_SECONDS = 86_400;

    private static final Option OUTPUT = new Option("-o", "--output", "FILE", "the table (nccl4j-tuning.csv)");
    private static final Option REPLACE = Option.flag("--replace", "replace that file if it exists");
    private static final Option MIN = new Option("-b", "--minbytes", "SIZE", "first size, which is then doubled (1K)");
    private static final Option MAX =
            new Option("-e", "--maxbytes", "SIZE", "largest size (64M, or 8M on host memory)");
    private static final Option COLLECTIVE = new Option(
            "", "--collective", "NAME", Arguments.names(COLLECTIVES, TableFile::name) + ", all (all_reduce)");
    private static final Option SECONDS =
            new Option("", "--seconds", "N", "measure for about this long, or longer if single calls are slow (30)");
    private static final Option RANKS =
            new Option("", "--ranks", "N", "ranks in this process (one a GPU, and at least 2)");
    private static final Option MEMORY = new Option("", "--memory", "KIND", "device, host (device if there is a GPU)");
    private static final Option MAX_CTAS = new Option("", "--max-ctas", "N", "the job's maxCtas, if it sets one");
    private static final Option TIMEOUT =
            new Option("-T", "--timeout", "SECONDS", "fail after this long without progress (60)");

    public static final Command COMMAND = new Command(
            "tune",
            "Measure the ring engine on this machine, and write a tuning table.",
            List.of(OUTPUT, REPLACE, MIN, MAX, COLLECTIVE, SECONDS, RANKS, MEMORY, MAX_CTAS, TIMEOUT),
            (arguments, out) -> new Tune(arguments, out).run());

    private final Arguments arguments;
    private final PrintStream out;
    private final Map<Integer, SwitchableAdvisor> dials = new ConcurrentHashMap<>();

    private Tune(Arguments arguments, PrintStream out) {
        this.arguments = arguments;
        this.out = out;
    }

    private void run() {
        Config config = config();
        boolean onHost = config.memory()
                .map(kind -> kind == MemoryKind.HOST)
                .orElseGet(() -> Device.all().isEmpty());
        Placement placement = Placement.from(System.getenv());
        boolean launched = placement.size() > 1;
        int ranks = arguments
                .integer(RANKS, 1, launched ? Integer.MAX_VALUE : MAX_RANKS)
                .orElseGet(() -> launched
                        ? placement.size()
                        : Math.max(2, onHost ? 0 : Device.all().size()));
        if (launched && ranks != placement.size()) {
            throw new UsageException(
                    placement.launcher() + " started " + placement.size() + " ranks; leave out " + RANKS);
        }
        Goal goal = goal(onHost, ranks);
        Optional<Destination> destination = placement.rank() == 0
                ? Optional.of(
                        Destination.of(arguments.text(OUTPUT).orElse("nccl4j-tuning.csv"), arguments.has(REPLACE)))
                : Optional.empty();
        try {
            if (onHost) {
                // Untouched pages are granted, so each buffer would be, even if together they do not fit.
                long buffers = 2L * (launched ? placement.localSize() : ranks);
                Buffer.allocateHost(DataType.INT8, buffers * goal.maxBytes()).close();
            }
            if (launched) {
                try (Communicator comm = Communicator.fromEnvironment(config)) {
                    tune(comm, goal, destination);
                }
            } else {
                try (LocalRanks all = Communicator.initAll(ranks, config)) {
                    all.run(comm -> tune(comm, goal, destination.filter(_ -> comm.rank() == 0)));
                }
            }
        } catch (AllocationException e) {
            throw new AllocationException("each rank needs two buffers of " + Text.number(goal.maxBytes())
                    + " bytes, so lower -e or the" + " number of ranks: " + e.getMessage());
        }
    }

    private void tune(Communicator comm, Goal goal, Optional<Destination> destination) {
        SwitchableAdvisor dial = Objects.requireNonNull(dials.get(comm.rank()));
        String note = "measured by nccl4j " + Version.text() + " on "
                + comm.device().map(Device::name).orElse("host memory");
        String table;
        try (Rig rig = new Rig(comm, dial, goal.maxBytes())) {
            PrintStream progress = comm.rank() == 0 ? out : new PrintStream(OutputStream.nullOutputStream());
            table = new Session(rig, dial.rank(), goal, note, progress).run();
        }
        destination.ifPresent(file -> file.write(table, out));
    }

    private Config config() {
        Tuner tuner = rank -> dials.computeIfAbsent(rank.rank(), _ -> new SwitchableAdvisor(rank));
        Config.Builder config = Config.builder()
                .engine(Engine.RING)
                .plugin(tuner)
                .timeout(Duration.ofSeconds(
                        arguments.integer(TIMEOUT, 1, DAY_SECONDS).orElse(60)));
        arguments
                .oneOf(MEMORY, List.of(MemoryKind.DEVICE, MemoryKind.HOST), TableFile::name)
                .ifPresent(config::memory);
        arguments.integer(MAX_CTAS, 1, Integer.MAX_VALUE).ifPresent(config::maxCtas);
        return config.build();
    }

    private Goal goal(boolean onHost, int ranks) {
        Optional<Long> first = arguments.bytes(MIN);
        long max = arguments.bytes(MAX).orElse(Math.max(first.orElse(0L), onHost ? 8L << 20 : 64L << 20));
        long min = first.orElse(Math.min(1024, max));
        if (min < 1 || min > max) {
            throw new UsageException(MIN + " is " + Text.number(min) + " and " + MAX + " is " + Text.number(max)
                    + "; give a first size from 1 to the largest");
        }
        Goal goal = new Goal(
                arguments.oneOrAll(COLLECTIVE, COLLECTIVES, TableFile::name).orElse(List.of(Collective.ALL_REDUCE)),
                min,
                max,
                Duration.ofSeconds(arguments.integer(SECONDS, 1, DAY_SECONDS).orElse(30)));
        if (goal.ranges(ranks).stream().map(Goal.Range::collective).distinct().count()
                < goal.collectives().size()) {
            throw new UsageException(MAX + " is too small to give each of " + ranks + " ranks 16 bytes; raise it");
        }
        return goal;
    }
}
