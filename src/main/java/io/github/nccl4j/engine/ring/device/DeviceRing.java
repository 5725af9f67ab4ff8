package io.github.nccl4j.engine.ring.device;

import io.github.nccl4j.bindings.abi.AbiH;
import io.github.nccl4j.bindings.abi.Nccl4jStatus;
import io.github.nccl4j.control.Member;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.Team;
import io.github.nccl4j.engine.ring.FifoLayout;
import io.github.nccl4j.engine.ring.Link;
import io.github.nccl4j.engine.ring.Ring;
import io.github.nccl4j.engine.ring.Work;
import io.github.nccl4j.engine.ring.device.DeviceOptions.Path;
import io.github.nccl4j.engine.ring.device.RankState.Connection;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.DeviceMemory;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.sync.Waits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/** Connects ranks of this process in a ring of kernels. */
public final class DeviceRing {
    /** Makes one communicator at a time, so that the blocks that a budget offers are still there to reserve. */
    private static final ReentrantLock CONNECTING = new ReentrantLock();

    private record Site(Context context, Kernels kernels, int blocksPerMultiprocessor) {}

    private record Edge(Link link, Path path) {
        Connection toward(int peer) {
            return new Connection(
                    link, path == Path.SAME_DEVICE ? AbiH.NCCL4J_SCOPE_GPU() : AbiH.NCCL4J_SCOPE_SYSTEM(), peer);
        }
    }

    private final Ring ring;
    private final DeviceOptions options;
    private final Duration timeout;
    private final int threads;
    private final List<Site> sites = new ArrayList<>();
    private final FifoLayout layout;

    private DeviceRing(List<Context> devices, Ring ring, DeviceOptions options, Duration timeout) {
        this.ring = ring;
        this.options = options;
        this.timeout = timeout;
        this.threads = options.workerThreads() + AbiH.NCCL4J_CONTROL_THREADS();
        int channels = options.geometry().channels();
        for (Context context : devices) {
            int first = devices.indexOf(context);
            if (first < sites.size()) {
                sites.add(sites.get(first));
                continue;
            }
            Kernels kernels =
                    new Kernels(context, Math.min(context.architecture(), options.maxArchitecture()), ring.size());
            Site site = new Site(context, kernels, kernels.blocksPerMultiprocessor(threads));
            sites.add(site);
            context.reclaimer().reclaim();
            channels = Math.min(
                    channels,
                    BlockBudget.of(context)
                            .offer(Collections.frequency(devices, context), site.blocksPerMultiprocessor()));
        }
        this.layout = new FifoLayout(options.geometry().withChannels(channels));
    }

    /** Rank r runs on the r-th device. A device may appear more than once. */
    public static Team connect(
            List<Member> members, List<Context> devices, Ring ring, DeviceOptions options, Duration timeout) {
        CONNECTING.lock();
        try (Scope scope = new Scope()) {
            return new DeviceRing(devices, ring, options, timeout).connect(members, scope);
        } finally {
            CONNECTING.unlock();
        }
    }

    private Team connect(List<Member> members, Scope scope) {
        List<Edge> outgoing =
                members.stream().map(member -> edgeFrom(member.rank(), scope)).toList();
        // Everything that can fail comes first. Only then does anything outlive the scope.
        List<Supplier<Backend>> prepared = members.stream()
                .map(member ->
                        prepare(member, outgoing.get(member.rank()), outgoing.get(ring.previous(member.rank())), scope))
                .toList();
        return new Team(
                prepared.stream().map(Supplier::get).toList(),
                members.stream()
                        .filter(member -> ring.size() > 1)
                        .map(member -> describe(
                                member.rank(), outgoing.get(member.rank()).path()))
                        .toList());
    }

    private Edge edgeFrom(int rank, Scope scope) {
        Context from = sites.get(rank).context();
        Context to = sites.get(ring.next(rank)).context();
        Path possible = from.equals(to)
                ? Path.SAME_DEVICE
                : from.canReach(to) && to.canReach(from) ? Path.PEER_DEVICE : Path.HOST_MEMORY;
        Path path = Collections.max(List.of(possible, options.fastestPath()));
        if (path == Path.PEER_DEVICE && !from.equals(to)) {
            from.reach(to);
            to.reach(from);
        }
        String what = "the FIFOs from rank " + rank + " to rank " + ring.next(rank);
        return new Edge(
                new Link(
                        scope.add(allocate(path, to, layout.receiverBytes(), what)),
                        scope.add(allocate(path, from, layout.senderBytes(), what))),
                path);
    }

    private static Allocation allocate(Path path, Context context, long bytes, String what) {
        return path == Path.HOST_MEMORY
                ? DeviceMemory.allocatePinned(context, bytes, what)
                : DeviceMemory.allocate(context, bytes, what);
    }

    private Plan.Edge describe(int rank, Path path) {
        Context from = sites.get(rank).context();
        Context to = sites.get(ring.next(rank)).context();
        String reason =
                switch (path) {
                    case SAME_DEVICE -> "both ranks are on " + from;
                    case PEER_DEVICE -> from + " has peer access to " + to;
                    case HOST_MEMORY -> from + " has no peer access to " + to;
                };
        return new Plan.Edge(
                rank,
                ring.next(rank),
                path == Path.HOST_MEMORY ? "SHM" : "P2P",
                layout.geometry().channels(),
                reason);
    }

    private Supplier<Backend> prepare(Member member, Edge out, Edge in, Scope scope) {
        int rank = member.rank();
        Site site = sites.get(rank);
        RankState state = RankState.create(
                scope, site.context(), ring, rank, layout, out.toward(ring.next(rank)), in.toward(ring.previous(rank)));
        Allocation status = scope.add(
                DeviceMemory.allocatePinned(site.context(), Nccl4jStatus.sizeof(), "the status of rank " + rank));
        return () -> {
            List<Allocation> held = List.of(state.memory(), status);
            held.forEach(Allocation::retain);
            out.link().retain();
            in.link().retain();
            Runnable giveBackBlocks = BlockBudget.of(site.context())
                    .reserve(layout.geometry().channels(), site.blocksPerMultiprocessor());
            member.attach(new Status(status.segment(), member, timeout));
            return new DeviceExecutor(
                    site.context(),
                    site.kernels(),
                    threads,
                    new Work(ring.size(), layout.geometry()),
                    new LaunchArguments(state, ring.positionOf(rank), status.address(), Waits.nanos(timeout)),
                    () -> {
                        member.detach();
                        giveBackBlocks.run();
                        held.forEach(Allocation::release);
                        out.link().release();
                        in.link().release();
                    });
        };
    }
}
