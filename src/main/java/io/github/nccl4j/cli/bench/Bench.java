package io.github.nccl4j.cli.bench;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.cli.command.Command;
import io.github.nccl4j.cli.command.UsageException;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.error.AllocationException;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.launch.Placement;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.text.Text;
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

    private static final int MAX_RANKS = 256;

    private Bench() {}

    private static void run(Arguments arguments, PrintStream out) {
        BenchSettings settings = BenchFlags.settings(arguments);
        Placement placement = Placement.from(System.getenv());
        if (placement.size() == 1) {
            try (LocalRanks ranks = makeRanks(arguments)) {
                ranks.run(comm -> sweep(comm, ranks.size(), settings, out));
            }
            return;
        }
        if (arguments.integer(BenchFlags.RANKS, 1, Integer.MAX_VALUE).orElse(placement.size()) != placement.size()
                || arguments.integer(BenchFlags.GPUS, 1, MAX_RANKS).orElse(1) != 1) {
            throw new UsageException(placement.launcher() + " started " + placement.size()
                    + " processes, and each is one rank on one GPU; leave out --ranks and -g");
        }
        try (Communicator comm = Communicator.fromEnvironment(BenchFlags.config(arguments))) {
            sweep(comm, placement.localSize(), settings, out);
        }
    }

    private static void sweep(Communicator comm, int ranksOnHost, BenchSettings settings, PrintStream out) {
        long maxBytes = settings.sizes().maxBytes();
        try (Caller caller = new Caller(comm)) {
            if (comm.device().isEmpty() && comm.rank() == 0) {
                requireHostMemory(ranksOnHost, maxBytes);
            }
            Sweep.run(caller, settings, out);
        } catch (AllocationException e) {
            throw new AllocationException("each of " + comm.size() + " ranks needs two buffers of "
                    + Text.number(maxBytes) + " bytes, so lower -e or --ranks: " + e.getMessage());
        }
    }

    private static LocalRanks makeRanks(Arguments arguments) {
        Config config = BenchFlags.config(arguments);
        Optional<Integer> ranks = arguments.integer(BenchFlags.RANKS, 1, MAX_RANKS);
        Optional<Integer> gpus = arguments.integer(BenchFlags.GPUS, 1, MAX_RANKS);
        boolean onHost = config.memory().equals(Optional.of(MemoryKind.HOST));
        if (gpus.isPresent() && onHost) {
            throw new UsageException(BenchFlags.GPUS + " asks for GPUs but --memory is host; use --ranks instead");
        }
        try {
            if (gpus.isPresent()) {
                return Communicator.initAll(deal(ranks.orElse(gpus.get()), gpus.get()), config);
            }
            return Communicator.initAll(
                    ranks.orElseGet(() -> onHost ? 2 : Math.max(2, Device.all().size())), config);
        } catch (IllegalArgumentException refused) {
            throw new UsageException(String.valueOf(refused.getMessage()));
        }
    }

    private static List<Device> deal(int ranks, int gpus) {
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

    /** Untouched pages cost nothing, so each buffer alone would be granted even if together they do not fit. */
    private static void requireHostMemory(int ranks, long maxBytes) {
        Buffer.allocateHost(DataType.INT8, Math.min(2 * maxBytes * ranks, 1L << 60))
                .close();
    }
}
