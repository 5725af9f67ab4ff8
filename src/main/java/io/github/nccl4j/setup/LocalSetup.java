package io.github.nccl4j.setup;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.dispatch.Dispatcher;
import io.github.nccl4j.launch.Settings;
import io.github.nccl4j.libnccl.NcclEngine;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.profile.Profilers;
import io.github.nccl4j.sync.RankThreads;
import java.util.List;
import java.util.stream.IntStream;

/** Makes all ranks of a communicator in this process. */
public final class LocalSetup {
    /** More than one machine has cores or GPUs for, and few enough to set up in seconds. */
    private static final int MAX_RANKS = 256;

    private LocalSetup() {}

    public static List<Dispatcher> anywhere(int ranks, Config config) {
        Settings.check();
        requireSize(ranks);
        return create(ranks, MemoryChoice.of(config), config, RingOptions.DEFAULT);
    }

    public static List<Dispatcher> onDevices(List<Device> devices, Config config) {
        Settings.check();
        requireSize(devices.size());
        return create(devices.size(), MemoryChoice.named(devices, config), config, RingOptions.DEFAULT);
    }

    public static List<Dispatcher> create(int size, MemoryChoice memory, Config config, RingOptions options) {
        // A bad name would otherwise be noticed after libnccl has made every rank.
        Profilers.of(config);
        if (!memory.gpus().isEmpty()) {
            List<Device> devices = IntStream.range(0, size)
                    .mapToObj(rank -> memory.dealtTo(rank).gpus().getFirst())
                    .toList();
            EngineChoice choice =
                    EngineChoice.onDevices(config, devices.stream().distinct().count() == size);
            if (choice.engine() == Engine.NCCL) {
                // libnccl connects ranks of one process itself, and can share resources with their children.
                return NcclEngine.initAll(
                                devices.stream().map(Internals::context).toList(),
                                config,
                                memory.reason() + "; " + choice.reason())
                        .stream()
                        .map(JobSetup::open)
                        .toList();
            }
        }
        List<Mesh> meshes = Mesh.inProcess(size, config.timeout());
        Dispatcher[] ranks = new Dispatcher[size];
        try {
            RankThreads.run(
                    size,
                    rank -> ranks[rank] = JobSetup.open(
                            new MeshSetup(meshes.get(rank), config, options).connect(turn -> memory.dealtTo(rank))),
                    (rank, thrown) -> meshes.get(rank).member().latch("set-up", thrown));
        } catch (RuntimeException | Error e) {
            for (int rank = 0; rank < size; rank++) {
                if (ranks[rank] != null) {
                    ranks[rank].close();
                } else {
                    meshes.get(rank).abort("set-up", e);
                }
            }
            throw e;
        }
        return List.of(ranks);
    }

    private static void requireSize(int ranks) {
        if (ranks < 1 || ranks > MAX_RANKS) {
            throw new IllegalArgumentException("one process holds 1 to " + MAX_RANKS + " ranks of a communicator, but "
                    + ranks + " were asked for");
        }
    }
}
