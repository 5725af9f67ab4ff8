package io.github.nccl4j.engine.ring.setup;

import io.github.nccl4j.control.Mesh;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.Gathers;
import io.github.nccl4j.engine.ring.Advice;
import io.github.nccl4j.engine.ring.Geometry;
import io.github.nccl4j.engine.ring.Headers;
import io.github.nccl4j.engine.ring.Ring;
import io.github.nccl4j.engine.ring.device.DeviceStation;
import io.github.nccl4j.engine.ring.host.HostStation;
import io.github.nccl4j.engine.ring.proxy.Proxy;
import io.github.nccl4j.engine.ring.transport.EdgePlan;
import io.github.nccl4j.engine.ring.transport.Fabric;
import io.github.nccl4j.engine.ring.transport.Station;
import io.github.nccl4j.engine.ring.transport.Wishes;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.net.rdma.RdmaTransport;
import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.topology.Nic;
import io.github.nccl4j.topology.Topology;
import io.github.nccl4j.tuning.Tuners;
import io.github.nccl4j.wire.Encoder;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Makes one rank of a ring, in three exchanges: what each rank wants, what memory it offers, and that it is ready. */
public final class RingSetup {
    /** Through host memory a few blocks fill the bus, and each further one is polled across it. Not measured. */
    private static final int CHANNELS_THROUGH_HOST = 8;

    /** A rank that is ready, and all edges of its ring. */
    public record Made(Backend backend, List<Plan.Edge> edges) {}

    private record Bid(Wishes wishes, int channels, long token, TunerBid tuner) {}

    private final Mesh mesh;
    private final Topology topology;
    private final @Nullable Context device;
    private final Config config;
    private final RingOptions options;
    private final Map<String, String> environment;
    private Advice advice = Advice.NONE;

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
                Station station = station(scope);
                List<Bid> bids = exchangeBids(station, TunerBid.of(tuner));
                TunerBid.requireAlike(bids.stream().map(Bid::tuner).toList());
                Fabric.Request request = plan(station, bids);
                List<Plan.Edge> edges = edges(request);
                tuner.ifPresent(ours -> advice = Advice.of(ours, forTuner(request.geometry(), edges)));
                Fabric fabric = Fabric.connect(request, station::wake, scope);
                undo = fabric::release;
                Backend backend = station.start(fabric, rank -> bids.get(rank).token(), scope);
                undo = backend::release;
                Proxy proxy = fabric.ends().proxy();
                if (proxy != null) {
                    proxy.awaitConnected();
                }
                Gathers.barrier(mesh);
                return new Made(backend, edges);
            } catch (RuntimeException e) {
                RuntimeException error = fail.apply(e);
                undo.run();
                throw error;
            }
        }
    }

    private List<Plan.Edge> edges(Fabric.Request request) {
        return request.ring().order().stream()
                .filter(rank -> mesh.size() > 1)
                .map(rank -> request.edge(rank, request.ring().next(rank))
                        .describe(request.geometry().channels()))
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
                Math.min(geometry.channels(), Headers.MOST.channels()),
                Math.min(device == null ? 0 : options.device().workerThreads(), Headers.MOST.threads()),
                Math.min(geometry.slotBytes(), Headers.MOST.sliceBytes()));
    }

    private Station station(Scope scope) {
        if (device == null) {
            if (config.gpuDirect()) {
                throw new IllegalArgumentException(
                        "GPUDirect RDMA was asked for, but this rank is on host memory; unset it");
            }
            return new HostStation(options.host(), config.timeout(), () -> advice, scope);
        }
        int maxChannels = config.maxCtas().orElse(Integer.MAX_VALUE);
        return new DeviceStation(
                device, mesh.rank(), topology, options.device(), maxChannels, config.timeout(), () -> advice, scope);
    }

    private List<Bid> exchangeBids(Station station, TunerBid tuner) {
        boolean oneHost = topology.sites().stream().allMatch(topology.sites().getFirst()::sharesMemoryWith);
        // A lone rank sends nothing, so whatever transport it names holds.
        List<String> transports = mesh.size() == 1 ? List.of() : config.transports();
        Encoder bid = new Encoder();
        Wishes.of(mesh.rank(), transports, config.network().orElse(""), !oneHost, environment)
                .write(bid);
        bid.int32(station.geometry().channels()).int64(station.token());
        tuner.write(bid);
        return Gathers.all(mesh, bid, in -> new Bid(Wishes.read(in), in.int32(), in.int64(), TunerBid.read(in)));
    }

    private Fabric.Request plan(Station station, List<Bid> bids) {
        Ring ring = options.ring() == null ? new Ring(topology.ringOrder()) : options.ring();
        List<Wishes> wishes = bids.stream().map(Bid::wishes).toList();
        List<EdgePlan> edges = IntStream.range(0, ring.size())
                .mapToObj(rank -> EdgePlan.choose(topology, wishes, rank, ring.next(rank)))
                .toList();
        int channels = bids.stream().mapToInt(Bid::channels).min().orElseThrow();
        Geometry geometry = edges.stream().allMatch(EdgePlan::isOnDevice)
                ? station.geometry().withChannels(channels)
                : station.geometry()
                        .withChannels(Math.min(channels, CHANNELS_THROUGH_HOST))
                        .withLowLatencyBytes(0);
        if (device == null && edges.stream().anyMatch(EdgePlan::isNetwork)) {
            // Each step, and each batch of credits, costs the executor's own thread system calls.
            geometry = geometry.doubled();
        }
        return new Fabric.Request(
                mesh, device, topology, wishes, ring, geometry, environment, config.gpuDirect(), config.timeout());
    }
}
