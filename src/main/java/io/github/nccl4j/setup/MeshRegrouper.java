package io.github.nccl4j.setup;

import io.github.nccl4j.control.bootstrap.Rendezvous;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.control.regroup.RegroupRules;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.dispatch.RankContext;
import io.github.nccl4j.dispatch.Regrouper;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Survival;
import io.github.nccl4j.text.Log;
import java.util.List;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Regroups through the mesh and starts the engine afresh, so it needs nothing of an engine that has failed. */
final class MeshRegrouper implements Regrouper {
    private final Mesh mesh;
    private final RingOptions options;
    private final List<Device> gpu;
    private final Engine engine;
    private @Nullable Rendezvous invitation;

    MeshRegrouper(Mesh mesh, RingOptions options, List<Device> gpu, Engine engine) {
        this.mesh = mesh;
        this.options = new RingOptions(options.host(), options.device(), null);
        this.gpu = gpu;
        this.engine = engine;
    }

    @Override
    public @Nullable RankContext split(OptionalInt color, int key, Config config) {
        Config inherited = prepare(config);
        return this.<@Nullable RankContext>run(
                "split",
                () -> mesh.split(color.orElse(RegroupRules.NO_COLOR), key)
                        .map(child -> connect(child, inherited))
                        .orElse(null));
    }

    @Override
    public RankContext shrink(List<Integer> excluded, Config config) {
        Config inherited = prepare(config);
        return run("shrink", () -> {
            Mesh.Shrunk shrunk = mesh.shrink(Set.copyOf(excluded), config.timeout());
            OptionalLong completed =
                    engine == Engine.RING ? OptionalLong.of(shrunk.lastCompletedCall()) : OptionalLong.empty();
            return connect(shrunk.mesh(), inherited).with(new Survival(shrunk.oldRanks(), completed));
        });
    }

    @Override
    public byte[] idForGrow() {
        if (invitation == null) {
            invitation = Rendezvous.open(mesh.localAddress(), Rendezvous.ID_LIFETIME, this::checkCanGrow);
        }
        return invitation.toBytes();
    }

    /** Lets new ranks hear of a failure or a close, even if no member has come as far as the rendezvous. */
    private void checkCanGrow() {
        try {
            mesh.member().checkLatch();
        } catch (CommunicationException e) {
            throw cannotGrow(Failure.of(e)).toException();
        }
        if (mesh.member().hasDeparted()) {
            throw cannotGrow(Failure.of(Reason.ABORTED, mesh.rank(), "it was closed"))
                    .toException();
        }
    }

    private static Failure cannotGrow(Failure why) {
        String message = "the communicator that made the id cannot grow: " + why.message();
        return new Failure(why.reason(), why.ranks(), message, why.cause());
    }

    @Override
    public RankContext grow(int size, Config config) {
        Config inherited = prepare(config);
        Rendezvous used = invitation;
        invitation = null;
        try {
            return run("grow", () -> connect(mesh.grow(used, size), inherited));
        } catch (RuntimeException | Error e) {
            if (used != null) {
                used.withdraw(cannotGrow(Failure.from("grow", mesh.rank(), e)));
            }
            throw e;
        }
    }

    @Override
    public void cancel(String why) {
        mesh.cancellation().cancel(why);
    }

    private <T extends @Nullable Object> T run(String what, Supplier<T> regrouping) {
        return mesh.cancellation().run(mesh.member(), what, regrouping);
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
        mesh.cancellation().cover(child.member());
        Log.debug(() -> mesh.member() + " is now also " + child.member());
        return new MeshSetup(child, config, options)
                .connect(turn -> new MemoryChoice(gpu, "it works where its parent does"));
    }
}
