package io.github.nccl4j.cli.bench;

import io.github.nccl4j.algorithm.RingLimits;
import io.github.nccl4j.cli.bench.BenchSettings.Average;
import io.github.nccl4j.cli.bench.BenchSettings.Blocking;
import io.github.nccl4j.cli.bench.BenchSettings.Sizes;
import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.cli.command.Option;
import io.github.nccl4j.cli.command.OutputFile;
import io.github.nccl4j.cli.command.UsageException;
import io.github.nccl4j.cli.measure.CommandRanks;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Tuner.Collective;
import io.github.nccl4j.text.Text;
import java.util.List;
import java.util.Optional;

/** The benchmark's options and their defaults. */
public final class BenchFlags {
    private static final long DEFAULT_BYTES = 32L << 20;
    private static final int MANY = Integer.MAX_VALUE;

    private static final List<Collective> COLLECTIVES =
            List.of(Collective.ALL_REDUCE, Collective.REDUCE_SCATTER, Collective.ALL_GATHER);
    private static final List<DataType> TYPES = List.copyOf(RingLimits.TYPES);
    private static final List<ReduceOp> OPS = List.of(ReduceOp.values());
    private static final List<Engine> ENGINES = List.of(Engine.values());

    private static final Option MIN = new Option(
            "-b",
            "--minbytes",
            "SIZE",
            "first size, such as 8, 64K or 1G (32M)\nwith neither -b nor -e: -b 8 -e 32M -f 4");
    private static final Option MAX = new Option("-e", "--maxbytes", "SIZE", "largest size (32M)");
    private static final Option STEP = new Option("-i", "--stepbytes", "SIZE", "add this to get the next size (1M)");
    private static final Option FACTOR = new Option("-f", "--stepfactor", "N", "multiply by this instead, if above 1");
    private static final Option COLLECTIVE =
            new Option("", "--collective", "NAME", orAll(COLLECTIVES, " (all_reduce)"));
    private static final Option TYPE = new Option("-d", "--datatype", "NAME", orAll(TYPES, "\n(float)"));
    private static final Option OP = new Option("-o", "--op", "NAME", orAll(OPS, " (sum)"));
    private static final Option WARMUPS = new Option(
            "-w",
            "--warmup_iters",
            "N",
            "untimed calls at each doubling of the size (1)\n0 also skips the JIT's warm-up");
    private static final Option ITERATIONS = new Option("-n", "--iters", "N", "timed calls for each figure (20)");
    private static final Option CHECKS = new Option("-c", "--check", "N", "checked calls for each figure (1)");
    private static final Option BLOCKING = new Option(
            "-z",
            "--blocking",
            "N",
            "after each call: 0 go on, 1 wait and meet the other ranks, 2 wait,\n3 as 1 with the meeting untimed (0)");
    private static final Option AVERAGE =
            new Option("-a", "--average", "N", "whose time: 0 rank 0's, 1 the mean, 2 the least, 3 the most (1)");
    static final Option GPUS = new Option("-g", "--ngpus", "N", "use the first N GPUs, one rank on each");
    static final Option RANKS =
            new Option("", "--ranks", "N", "ranks, round-robin over the GPUs (one a GPU, and at least 2)");
    private static final Option ENGINE = new Option(
            "", "--engine", "NAME", Arguments.names(ENGINES, BenchNames::of) + " (chosen to suit the machine)");

    private static final Option JSON =
            new Option("", "--json", "FILE", "also write the results here, if all are right");

    static final List<Option> ALL = List.of(
            MIN,
            MAX,
            STEP,
            FACTOR,
            COLLECTIVE,
            TYPE,
            OP,
            WARMUPS,
            ITERATIONS,
            CHECKS,
            BLOCKING,
            AVERAGE,
            GPUS,
            RANKS,
            ENGINE,
            CommandRanks.MEMORY,
            CommandRanks.TIMEOUT,
            JSON);

    private BenchFlags() {}

    public static BenchSettings settings(Arguments arguments) {
        return new BenchSettings(
                arguments.oneOrAll(COLLECTIVE, COLLECTIVES, BenchNames::of).orElse(List.of(Collective.ALL_REDUCE)),
                arguments.oneOrAll(TYPE, TYPES, BenchNames::of).orElse(List.of(DataType.FLOAT32)),
                arguments.oneOrAll(OP, OPS, BenchNames::of).orElse(List.of(ReduceOp.SUM)),
                sizes(arguments),
                arguments.integer(WARMUPS, 0, MANY).orElse(1),
                arguments.integer(ITERATIONS, 1, MANY).orElse(20),
                arguments.integer(CHECKS, 0, MANY).orElse(1),
                List.of(Blocking.values()).get(arguments.integer(BLOCKING, 0, 3).orElse(0)),
                List.of(Average.values()).get(arguments.integer(AVERAGE, 0, 3).orElse(1)),
                arguments.text(JSON).map(name -> OutputFile.of(JSON, name, true)));
    }

    static Config config(Arguments arguments) {
        Config.Builder config = CommandRanks.config(arguments, MANY);
        arguments.oneOf(ENGINE, ENGINES, BenchNames::of).ifPresent(config::engine);
        return config.build();
    }

    private static Sizes sizes(Arguments arguments) {
        Optional<Long> first = arguments.bytes(MIN);
        Optional<Long> last = arguments.bytes(MAX);
        Optional<Long> step = arguments.bytes(STEP);
        boolean survey = first.isEmpty() && last.isEmpty();
        long max = last.orElse(Math.max(DEFAULT_BYTES, first.orElse(0L)));
        long min = first.orElse(survey ? 8 : Math.min(DEFAULT_BYTES, max));
        int factor = arguments.integer(FACTOR, 0, MANY).orElse(survey && step.isEmpty() ? 4 : 1);
        if (min > max) {
            throw new UsageException(MIN + " is " + Text.number(min) + " but " + MAX + " is only " + Text.number(max)
                    + "; lower the first or raise the second");
        }
        long stepBytes = step.orElse(1L << 20);
        if (stepBytes == 0 && factor <= 1) {
            throw new UsageException(STEP + " is 0, so the size would never grow; give at least 1, or use -f 2");
        }
        return new Sizes(min, max, stepBytes, factor);
    }

    private static <T extends Enum<T>> String orAll(List<T> choices, String byDefault) {
        return Arguments.names(choices, BenchNames::of) + ", all" + byDefault;
    }
}
