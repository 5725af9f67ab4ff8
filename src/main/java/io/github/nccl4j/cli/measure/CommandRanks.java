package io.github.nccl4j.cli.measure;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.cli.command.Option;
import io.github.nccl4j.cli.command.UsageException;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.error.AllocationException;
import io.github.nccl4j.launch.Placement;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.text.Text;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/** The ranks of a command: this process alone if a launcher started it, and otherwise several in it. */
public final class CommandRanks {
    public static final int MAX_LOCAL = 256;
    public static final Option MEMORY = new Option("", "--memory", "KIND", "device, host (device if there is a GPU)");
    public static final Option TIMEOUT =
            new Option("-T", "--timeout", "SECONDS", "fail after this long without progress (60)");

    private final Placement placement = Placement.from(System.getenv());
    private final Config config;
    private final int size;

    /** The option gives the number of ranks. Without it there is one for each GPU, and at least two. */
    public CommandRanks(Config config, Arguments arguments, Option ranks) {
        this.config = config;
        this.size = arguments
                .integer(ranks, 1, isLaunched() ? Integer.MAX_VALUE : MAX_LOCAL)
                .orElseGet(() -> isLaunched()
                        ? placement.size()
                        : Math.max(2, isOnHost() ? 0 : Device.all().size()));
        if (isLaunched() && size != placement.size()) {
            throw oneRankEach(ranks);
        }
    }

    /** Reads {@link #TIMEOUT} and {@link #MEMORY}. */
    public static Config.Builder config(Arguments arguments, int maxSeconds) {
        Config.Builder config = Config.builder()
                .timeout(Duration.ofSeconds(
                        arguments.integer(TIMEOUT, 1, maxSeconds).orElse(60)));
        arguments
                .oneOf(MEMORY, List.of(MemoryKind.DEVICE, MemoryKind.HOST), Text::name)
                .ifPresent(config::memory);
        return config;
    }

    public int size() {
        return size;
    }

    public boolean isLaunched() {
        return placement.size() > 1;
    }

    public boolean hasRankZero() {
        return placement.rank() == 0;
    }

    public boolean isOnHost() {
        return config.memory()
                .map(MemoryKind.HOST::equals)
                .orElseGet(() -> Device.all().isEmpty());
    }

    public UsageException oneRankEach(Option refused) {
        return new UsageException(placement.launcher() + " started " + placement.size()
                + " processes, and each is one rank; leave out " + refused);
    }

    /**
     * Makes the ranks and runs the body for each, which needs two buffers of {@code maxBytes}.
     *
     * @param devices one for each rank, or none to leave the choice to the library
     */
    public void run(List<Device> devices, long maxBytes, Consumer<Communicator> body) {
        int count = devices.isEmpty() ? size : devices.size();
        try {
            if (isOnHost()) {
                // Untouched pages cost nothing, so each buffer alone would be granted even if together they do not fit.
                long buffers = 2L * (isLaunched() ? placement.localSize() : size);
                Buffer.allocateHost(DataType.INT8, Math.min(buffers * maxBytes, 1L << 60))
                        .close();
            }
            if (isLaunched()) {
                try (Communicator comm = Communicator.fromEnvironment(config)) {
                    body.accept(comm);
                }
            } else {
                try (LocalRanks all = devices.isEmpty()
                        ? Communicator.initAll(size, config)
                        : Communicator.initAll(devices, config)) {
                    all.run(body);
                }
            }
        } catch (AllocationException e) {
            throw new AllocationException("each of " + count + " ranks needs two buffers of " + Text.number(maxBytes)
                    + " bytes, so lower -e or --ranks: " + e.getMessage());
        }
    }
}
