package io.github.nccl4j.setup;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.algorithm.RingLimits;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.control.mesh.TypedGather;
import io.github.nccl4j.control.status.StatusServer;
import io.github.nccl4j.dispatch.RankContext;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.libnccl.NcclEngine;
import io.github.nccl4j.memory.MemoryAccounting;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Mode;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.text.Log;
import io.github.nccl4j.topology.Discovery;
import io.github.nccl4j.topology.RankLocation;
import io.github.nccl4j.topology.Topology;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Makes one rank from a mesh: the ranks compare their mode and memory, agree on an engine, and start it. The rank
 * takes over the mesh. If it cannot be made, the other ranks hear why, and the mesh is closed.
 */
record MeshSetup(Mesh mesh, Config config, RingOptions options) {
    /** A rank's choice of engine. One that its configuration forces outweighs the others. */
    private record Vote(EngineChoice choice, boolean forced) {}

    /** {@code memory} gets the rank's place among the ranks of its host. */
    RankContext connect(IntFunction<MemoryChoice> memory) {
        try {
            mesh.setTimeout(config.timeout());
            StatusServer.publish(mesh.member(), "starting", MemoryAccounting.HOST);
            requireOneMode();
            Discovery discovery = Discovery.ofThisProcess();
            List<String> hosts = TypedGather.all(
                    mesh, new Encoder().text(discovery.locate(null).host().id()), Decoder::text);
            int turn = Collections.frequency(hosts.subList(0, mesh.rank()), hosts.get(mesh.rank()));
            return start(memory.apply(turn), discovery);
        } catch (RuntimeException e) {
            RuntimeException error = fail(e);
            mesh.close();
            throw error;
        } catch (Error e) {
            mesh.abort("set-up", e);
            throw e;
        }
    }

    private void requireOneMode() {
        List<Mode> all = List.of(Mode.values());
        List<Mode> modes =
                TypedGather.all(mesh, new Encoder().oneOf(all, config.mode().orElse(Mode.NATIVE)), in -> in.oneOf(all));
        for (int rank = 1; rank < modes.size(); rank++) {
            if (modes.get(rank) != modes.getFirst()) {
                String message = "ranks disagree on the mode: rank 0 has " + modes.getFirst() + " but rank " + rank
                        + " has " + modes.get(rank) + "; give every rank's Config the same mode (unset means NATIVE)";
                throw new CommunicationException(Reason.MISMATCH, List.of(0, rank), message, null);
            }
        }
    }

    /** Tells the other ranks. A rank keeps its own error unless that may only follow from another's. */
    private RuntimeException fail(RuntimeException error) {
        Failure own = error instanceof CommunicationException known
                ? Failure.of(known)
                : new Failure(
                        Reason.SYSTEM,
                        List.of(mesh.rank()),
                        "rank " + mesh.rank() + " cannot start: " + error.getMessage(),
                        error);
        Failure first = mesh.member().latch(own);
        return first.message().endsWith(String.valueOf(error.getMessage())) ? error : first.toException();
    }

    private RankContext start(MemoryChoice memory, Discovery discovery) {
        Context device =
                memory.gpus().isEmpty() ? null : Internals.context(memory.gpus().getFirst());
        RankLocation location = discovery.locate(device);
        List<RankLocation> locations = TypedGather.all(
                mesh, new Encoder().bytes(location.toBytes()), in -> RankLocation.fromBytes(in.bytes()));
        requireOneKindOfMemory(locations);
        EngineChoice choice = device == null ? new EngineChoice(Engine.RING, "") : agreeOnEngine(locations);
        String reason = device == null ? memory.reason() : memory.reason() + "; " + choice.reason();
        StatusServer.publish(
                mesh.member(),
                choice.engine().name().toLowerCase(Locale.ROOT),
                device == null ? MemoryAccounting.HOST : device.ordinal());
        RankContext rankContext = device != null && choice.engine() == Engine.NCCL
                ? startLibnccl(device, reason)
                : startRing(new Topology(locations), device, reason);
        Log.debug(() -> mesh.member() + " has started: " + rankContext.plan());
        return rankContext.with(new MeshRegrouper(mesh, options, memory.gpus(), choice.engine()));
    }

    private static void requireOneKindOfMemory(List<RankLocation> locations) {
        List<Boolean> onGpu =
                locations.stream().map(each -> each.gpu().isPresent()).toList();
        if (onGpu.contains(true) && onGpu.contains(false)) {
            throw new UnavailableException(
                    "rank " + onGpu.indexOf(true) + " is on a GPU but rank " + onGpu.indexOf(false)
                            + " is on host memory; give every rank a GPU, or name host memory in every rank's Config");
        }
    }

    private EngineChoice agreeOnEngine(List<RankLocation> locations) {
        boolean distinct = locations.stream()
                        .map(each -> each.gpu().orElseThrow().uuid())
                        .distinct()
                        .count()
                == locations.size();
        EngineChoice mine = EngineChoice.onDevices(config, distinct);
        boolean forced = config.engine().isPresent() || RingLimits.namesTransports(config);
        List<Vote> votes = TypedGather.all(
                mesh,
                new Encoder()
                        .flag(mine.engine() == Engine.NCCL)
                        .text(mine.reason())
                        .flag(forced),
                in -> new Vote(new EngineChoice(in.flag() ? Engine.NCCL : Engine.RING, in.text()), in.flag()));
        int forRing = find(votes, Engine.RING, true);
        int forLibnccl = find(votes, Engine.NCCL, true);
        if (forRing >= 0 && forLibnccl >= 0) {
            throw new IllegalArgumentException("rank " + forRing + " asks for the ring engine but rank " + forLibnccl
                    + " for libnccl; give every rank the same Config");
        }
        // With none forced, one rank that lacks libnccl is enough to take the ring.
        int decider = forRing >= 0 || forLibnccl >= 0 ? Math.max(forRing, forLibnccl) : find(votes, Engine.RING, false);
        EngineChoice agreed = decider < 0 ? mine : votes.get(decider).choice();
        return agreed.equals(mine)
                ? mine
                : new EngineChoice(agreed.engine(), "on rank " + decider + ", " + agreed.reason());
    }

    private static int find(List<Vote> votes, Engine engine, boolean forced) {
        return IntStream.range(0, votes.size())
                .filter(rank -> votes.get(rank).choice().engine() == engine
                        && votes.get(rank).forced() == forced)
                .findFirst()
                .orElse(-1);
    }

    private RankContext startLibnccl(Context device, String reason) {
        NcclEngine.check(config);
        byte[] id = mesh.allGather(mesh.rank() == 0 ? NcclEngine.uniqueId() : new byte[0])
                .getFirst();
        RankContext rankContext = NcclEngine.init(List.of(id), mesh.member(), device, config, reason);
        mesh.member().whenDetached(mesh::close);
        return rankContext;
    }

    private RankContext startRing(Topology topology, @Nullable Context device, String reason) {
        RingLimits.check(config, reason);
        RingSetup.Made made = new RingSetup(mesh, topology, device, config, options).connect(this::fail);
        Plan plan = new Plan(Engine.RING, device == null ? MemoryKind.HOST : MemoryKind.DEVICE, reason, made.edges());
        return new RankContext(mesh.member(), made.backend(), plan, config);
    }
}
