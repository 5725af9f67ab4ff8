package io.github.nccl4j.setup;

import io.github.nccl4j.control.bootstrap.Rendezvous;
import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.engine.RankContext;
import io.github.nccl4j.engine.Regrouper;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Survival;
import io.github.nccl4j.text.Log;
import java.util.List;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Regroups through the mesh and starts the engine afresh, so it needs nothing of an engine that has failed. */
final class MeshRegrouper implements Regrouper {
    private final Mesh mesh;
    private final RingOptions options;
    private final List<Device> gpu;
    private final Engine engine;
    private volatile @Nullable Rendezvous invitation;

    MeshRegrouper(Mesh mesh, RingOptions options, List<Device> gpu, Engine engine) {
        this.mesh = mesh;
        this.options = new RingOptions(options.host(), options.device(), null);
        this.gpu = gpu;
        this.engine = engine;
        mesh.member().whenDetached(() -> withdraw(invitation, "was closed"));
    }

    @Override
    public @Nullable RankContext split(OptionalInt color, int key, Config config) {
        Config inherited = prepare(config);
        return mesh.split(color.orElse(Mesh.NO_COLOR), key)
                .map(child -> connect(child, inherited))
                .orElse(null);
    }

    @Override
    public RankContext shrink(List<Integer> excluded, Config config) {
        Config inherited = prepare(config);
        Mesh.Shrunk shrunk = mesh.shrink(Set.copyOf(excluded), config.timeout());
        OptionalLong completed =
                engine == Engine.RING ? OptionalLong.of(shrunk.lastCompletedCall()) : OptionalLong.empty();
        return connect(shrunk.mesh(), inherited).with(new Survival(shrunk.oldRanks(), completed));
    }

    @Override
    public byte[] idForGrow() {
        Rendezvous open = invitation;
        if (open == null) {
            open = Rendezvous.open(mesh.localAddress(), Rendezvous.ID_LIFETIME);
            invitation = open;
        }
        return open.toBytes();
    }

    @Override
    public RankContext grow(int size, Config config) {
        Config inherited = prepare(config);
        Rendezvous used = invitation;
        invitation = null;
        try {
            return connect(mesh.grow(used, size), inherited);
        } catch (RuntimeException e) {
            withdraw(used, "could not grow: " + e.getMessage());
            throw e;
        }
    }

    private static void withdraw(@Nullable Rendezvous unused, String why) {
        if (unused != null) {
            unused.withdraw("the communicator that made the id " + why);
        }
    }

    /** Also sets the timeout for the regrouping, which is all that the mesh still waits in. */
    private Config prepare(Config config) {
        MemoryKind memory = gpu.isEmpty() ? MemoryKind.HOST : MemoryKind.DEVICE;
        if (config.engine().orElse(engine) != engine || config.memory().orElse(memory) != memory) {
            throw new IllegalArgumentException("a communicator made from this one has its engine and memory, " + engine
                    + " on " + memory + "; leave them unset");
        }
        mesh.setTimeout(config.timeout());
        return config.toBuilder().engine(engine).build();
    }

    private RankContext connect(Mesh child, Config config) {
        Log.debug(() -> mesh.member() + " is now also " + child.member());
        return new MeshSetup(child, config, options)
                .connect(turn -> new MemoryChoice(gpu, "it works where its parent does"));
    }
}
