package io.github.nccl4j.cli.bench;

import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.cli.command.Command;
import io.github.nccl4j.cli.command.UsageException;
import io.github.nccl4j.cli.measure.CommandRanks;
import io.github.nccl4j.cli.measure.RankCalls;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.MemoryKind;
import java.io.PrintStream;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** {@code nccl4j bench}: makes the ranks, and has each run a {@link Sweep}. */
public final class Bench {
    public static final Command COMMAND = new Command(
            "bench",
            "Time and check collectives, with the flags and the table of nccl-tests.",
            BenchFlags.ALL,
            Bench::run);

    private Bench() {}

    private static void run(Arguments arguments, PrintStream out) {
        BenchSettings settings = BenchFlags.settings(arguments);
        Config config = BenchFlags.config(arguments);
        CommandRanks ranks = new CommandRanks(config, arguments, BenchFlags.RANKS);
        Optional<Integer> gpus = arguments.integer(BenchFlags.GPUS, 1, CommandRanks.MAX_LOCAL);
        List<Device> devices = List.of();
        if (ranks.isLaunched()) {
            if (gpus.orElse(1) != 1) {
                throw ranks.oneRankEach(BenchFlags.GPUS);
            }
        } else if (gpus.isPresent()) {
            if (config.memory().equals(Optional.of(MemoryKind.HOST))) {
                throw new UsageException(BenchFlags.GPUS + " asks for GPUs but --memory is host; use --ranks instead");
            }
            devices = roundRobin(arguments.has(BenchFlags.RANKS) ? ranks.size() : gpus.get(), gpus.get());
        }
        ranks.run(devices, settings.sizes().maxBytes(), comm -> {
            try (RankCalls rankCalls = new RankCalls(comm)) {
                new Sweep(rankCalls, settings, out).run();
            }
        });
    }

    private static List<Device> roundRobin(int ranks, int gpus) {
        if (ranks < gpus) {
            throw new UsageException("--ranks " + ranks + " cannot use " + gpus + " GPUs; lower -g or raise --ranks");
        }
        List<Device> visible = Device.all();
        if (visible.size() < gpus) {
            throw new UnavailableException(
                    "-g " + gpus + " needs that many GPUs, but " + visible.size() + " can be seen; use --ranks " + ranks
                            + " without -g to run on what there is, or see nccl4j doctor");
        }
        return IntStream.range(0, ranks)
                .mapToObj(rank -> visible.get(rank % gpus))
                .toList();
    }
}
