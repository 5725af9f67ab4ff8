package io.github.nccl4j.engine.ring.host;

import io.github.nccl4j.control.Member;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.Team;
import io.github.nccl4j.engine.ring.FifoLayout;
import io.github.nccl4j.engine.ring.Geometry;
import io.github.nccl4j.engine.ring.Link;
import io.github.nccl4j.engine.ring.Ring;
import io.github.nccl4j.engine.ring.RingSchedule;
import io.github.nccl4j.engine.ring.Work;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.HostMemory;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.model.Plan;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Connects ranks of this process in a ring through host memory. */
public final class HostRing {
    /** One thread runs a rank, so more channels gain nothing. A FIFO of this size stays in a core's own cache. */
    public static final Geometry GEOMETRY = new Geometry(1, 4, 64 << 10, 2, 1);

    private HostRing() {}

    public static Team connect(List<Member> members, Ring ring, Geometry geometry, Duration timeout) {
        FifoLayout layout = new FifoLayout(geometry);
        List<Doorbell> doorbells =
                members.stream().map(member -> new Doorbell()).toList();
        List<Plan.Edge> edges = new ArrayList<>();
        try (Scope scope = new Scope()) {
            List<Link> outgoing = new ArrayList<>();
            for (int rank = 0; rank < ring.size(); rank++) {
                String what = "the FIFOs from rank " + rank + " to rank " + ring.next(rank);
                Allocation receiverPart = scope.add(HostMemory.allocate(layout.receiverBytes(), what));
                outgoing.add(new Link(receiverPart, scope.add(HostMemory.allocate(layout.senderBytes(), what))));
                if (ring.size() > 1) {
                    edges.add(new Plan.Edge(
                            rank, ring.next(rank), "SHM", geometry.channels(), "both ranks are in this process"));
                }
            }
            List<Backend> backends = new ArrayList<>();
            for (Member member : members) {
                int next = ring.next(member.rank());
                int previous = ring.previous(member.rank());
                Link out = outgoing.get(member.rank()).retain();
                Link in = outgoing.get(previous).retain();
                List<HostExecutor.Channel> channels = IntStream.range(0, geometry.channels())
                        .mapToObj(channel -> new HostExecutor.Channel(
                                new FifoEnd(true, out, layout, channel, next, doorbells.get(next)),
                                new FifoEnd(false, in, layout, channel, previous, doorbells.get(previous))))
                        .toList();
                Waiter waiter = new Waiter(member, doorbells.get(member.rank()), timeout);
                member.attach(waiter);
                Work work = new Work(ring.size(), geometry);
                RingSchedule schedule = new RingSchedule(work, ring, member.rank());
                backends.add(new HostExecutor(member, work, schedule, channels, waiter, () -> {
                    out.release();
                    in.release();
                }));
            }
            return new Team(backends, edges);
        }
    }
}
