package io.github.nccl4j.setup;

import io.github.nccl4j.control.bootstrap.Rendezvous;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.dispatch.Dispatcher;
import io.github.nccl4j.dispatch.RankContext;
import io.github.nccl4j.launch.Placement;
import io.github.nccl4j.launch.Settings;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.spi.Bootstrap;
import io.github.nccl4j.sync.FailureLatch;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Makes one rank of a job whose other ranks are elsewhere. It joins them before it looks at its own machine, so that
 * they hear of a rank without a driver at once and not at the timeout.
 */
public final class JobSetup {
    private JobSetup() {}

    public static RankContext fromEnvironment(Config config) {
        Settings.check();
        Placement placement = Placement.from(System.getenv());
        Mesh mesh = placement
                .contact()
                .map(contact -> Mesh.join(
                        Rendezvous.fixed(contact.host(), contact.port(), contact.secret()),
                        placement.rank(),
                        placement.size(),
                        config.timeout()))
                .orElseGet(() -> Mesh.inProcess(1, config.timeout()).getFirst());
        return new MeshSetup(mesh, config, RingOptions.DEFAULT)
                .connect(turn -> MemoryChoice.of(config).dealtTo(placement.localRank()));
    }

    public static RankContext init(Bootstrap bootstrap, @Nullable Device device, Config config) {
        Settings.check();
        int rank = bootstrap.rank();
        int size = bootstrap.size();
        requireRank(rank, size);
        if (rank > 0) {
            return init(Rendezvous.fromBytes(bootstrap.broadcast(new byte[0])), rank, size, device, config);
        }
        Rendezvous opened = Rendezvous.open(FailureLatch.NONE);
        try {
            return init(Rendezvous.fromBytes(bootstrap.broadcast(opened.toBytes())), 0, size, device, config);
        } catch (Throwable e) {
            // A bootstrap in another JVM language may throw what Java would have to declare.
            opened.withdraw(Failure.from("set-up", 0, e));
            throw e;
        }
    }

    /** Without a device, each host's ranks take its GPUs in turn. */
    public static RankContext init(Rendezvous rendezvous, int rank, int size, @Nullable Device device, Config config) {
        return new MeshSetup(Mesh.join(rendezvous, rank, size, config.timeout()), config, RingOptions.DEFAULT)
                .connect(turn -> device == null
                        ? MemoryChoice.of(config).dealtTo(turn)
                        : MemoryChoice.named(List.of(device), config));
    }

    /** Puts a dispatcher in front of a rank that an engine has made. */
    public static Dispatcher open(RankContext rank) {
        return Dispatcher.open(rank, EngineCapabilities.of(rank));
    }

    public static void requireRank(int rank, int size) {
        if (rank < 0 || rank >= size) {
            throw new IllegalArgumentException(
                    "there is no rank " + rank + " among " + size + "; ranks go from 0 to one less than the size");
        }
    }
}
