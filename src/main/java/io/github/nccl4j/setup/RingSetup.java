package io.github.nccl4j.setup;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.algorithm.Ring;
import io.github.nccl4j.algorithm.TunerCache;
import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.control.mesh.TypedGather;
import io.github.nccl4j.dispatch.Backend;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.executor.device.DeviceExecutorFactory;
import io.github.nccl4j.executor.host.HostExecutor;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.topology.Nic;
import io.github.nccl4j.topology.Topology;
import io.github.nccl4j.transport.EdgePlan;
import io.github.nccl4j.transport.PeerTable;
import io.github.nccl4j.transport.TransportPreferences;
import io.github.nccl4j.transport.fifo.FifoHeaders;
import io.github.nccl4j.transport.rdma.RdmaTransport;
import io.github.nccl4j.tuning.Tuners;
import io.github.nccl4j.wire.Encoder;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Makes one rank of a ring, in three steps: the ranks tell each other what they want, connect their edges, and wait until all are ready. */
public final class RingSetup {
    /** Through host memory a few blocks fill the bus, and each further one is polled across it. Not measured. */
    private static final int CHANNELS_THROUGH_HOST = 8;

    /** A rank that is ready, and all edges of its ring. */
    public record Made(Backend backend, List<Plan.Edge> edges) {}

    private record Proposal(TransportPreferences preferences, int channels, long token, TunerIdentity tuner) {}

    private final Mesh mesh;
    private final Topology topology;
    private final @Nullable Context device;
    private final Config config;
    private final RingOptions options;
    private final Map<String, String> environment;

    public RingSetup(Mesh mesh, Topology topology, @Nullable Context device, Config config, RingOptions options) {
        this.mesh = mesh;
        this.topology = topology;
        this.device = device;
        this.config = config;
        this.options = options;
        this.environment = RdmaTransport.preferring(
                topology.nearestNic(mesh.rank()).map(Nic::rdmaDevice).orElse(""), System.getenv());
    }

    /**
     * Collective. The backend takes over the mesh.
     *
     * @param fail tells the other ranks of an error here, before they can notice what it makes this rank take back, and
     *     returns what to throw
     */
    public Made connect(Function<RuntimeException, RuntimeException> fail) {
        Runnable undo = () -> {};
        try (Scope scope = new Scope()) {
            try {
                Optional<Tuner> tuner = Tuners.of(config);
                DeviceExecutorFactory gpu = reserveGpu(scope);
                Geometry wanted = gpu == null ? options.host() : gpu.geometry();
                List<Proposal> proposals =
                        exchangeProposals(wanted, gpu == null ? 0 : gpu.token(), TunerIdentity.of(tuner));
                TunerIdentity.requireAlike(
                        proposals.stream().map(Proposal::tuner).toList());
                PeerTable.Terms terms = plan(wanted, proposals);
                List<Plan.Edge> edges = edges(terms);
                TunerCache tunerCache = tuner.map(ours -> TunerCache.of(ours, forTuner(terms.geometry(), edges)))
                        .orElse(TunerCache.NONE);
                PeerTable peerTable = new PeerTable(terms);
                undo = peerTable::release;
                peerTable.connectRing(scope);
                Backend backend = gpu == null
                        ? new HostExecutor(peerTable, tunerCache)
                        : gpu.start(
                                peerTable,
                                tunerCache,
                                rank -> proposals.get(rank).token(),
                                scope);
                undo = backend::release;
                TypedGather.barrier(mesh);
                return new Made(backend, edges);
            } catch (RuntimeException e) {
                RuntimeException error = fail.apply(e);
                undo.run();
                throw error;
            } catch (Error e) {
                mesh.member().latch("set-up", e);
                undo.run();
                throw e;
            }
        }
    }

    private List<Plan.Edge> edges(PeerTable.Terms terms) {
        return terms.ring().order().stream()
                .filter(rank -> mesh.size() > 1)
                .map(rank -> terms.edge(rank, terms.ring().next(rank))
                        .describe(terms.geometry().channels()))
                .toList();
    }

    /**
     * No block may be larger than those that were reserved, not even if there are fewer: other communicators' blocks may
     * be spread over all multiprocessors, and leave none with room for it.
     */
    private Tuner.Rank forTuner(Geometry geometry, List<Plan.Edge> edges) {
        MemoryKind memory = device == null ? MemoryKind.HOST : MemoryKind.DEVICE;
        return new Tuner.Rank(
                mesh.rank(),
                mesh.size(),
                new Plan(Engine.RING, memory, "the configuration has a tuner", edges),
                Math.min(geometry.channels(), FifoHeaders.MOST.channels()),
                Math.min(device == null ? 0 : options.device().workerThreads(), FifoHeaders.MOST.threads()),
                Math.min(geometry.slotBytes(), FifoHeaders.MOST.sliceBytes()));
    }

    /** Returns null for a rank on host memory. */
    private @Nullable DeviceExecutorFactory reserveGpu(Scope scope) {
        if (device == null) {
            if (config.gpuDirect()) {
                throw new IllegalArgumentException(
                        "GPUDirect RDMA was asked for, but this rank is on host memory; unset it");
            }
            return null;
        }
        int maxChannels = config.maxCtas().orElse(Integer.MAX_VALUE);
        return new DeviceExecutorFactory(
                device, mesh.rank(), topology, options.device(), maxChannels, config.timeout(), scope);
    }

    private List<Proposal> exchangeProposals(Geometry wanted, long token, TunerIdentity tuner) {
        boolean oneHost =
                topology.locations().stream().allMatch(topology.locations().getFirst()::sharesMemoryWith);
        // A lone rank sends nothing, so whatever transport it names holds.
        List<String> transports = mesh.size() == 1 ? List.of() : config.transports();
        Encoder proposal = new Encoder();
        TransportPreferences.of(mesh.rank(), transports, config.network().orElse(""), !oneHost, environment)
                .write(proposal);
        proposal.int32(wanted.channels()).int64(token);
        tuner.write(proposal);
        return TypedGather.all(
                mesh,
                proposal,
                in -> new Proposal(TransportPreferences.read(in), in.int32(), in.int64(), TunerIdentity.read(in)));
    }

    private PeerTable.Terms plan(Geometry wanted, List<Proposal> proposals) {
        Ring ring = options.ring() == null ? new Ring(topology.ringOrder()) : options.ring();
        List<TransportPreferences> preferences =
                proposals.stream().map(Proposal::preferences).toList();
        List<EdgePlan> edges = IntStream.range(0, ring.size())
                .mapToObj(rank -> EdgePlan.choose(topology, preferences, rank, ring.next(rank)))
                .toList();
        int channels = proposals.stream().mapToInt(Proposal::channels).min().orElseThrow();
        Geometry geometry = edges.stream().allMatch(EdgePlan::isOnDevice)
                ? wanted.withChannels(channels)
                : wanted.withChannels(Math.min(channels, CHANNELS_THROUGH_HOST)).withLowLatencyBytes(0);
        if (device == null && edges.stream().anyMatch(EdgePlan::isNetwork)) {
            // Each step, and each batch of credits, costs the executor's own thread system calls.
            geometry = geometry.doubled();
        }
        return new PeerTable.Terms(
                mesh, device, topology, preferences, ring, geometry, environment, config.gpuDirect(), config.timeout());
    }
}
