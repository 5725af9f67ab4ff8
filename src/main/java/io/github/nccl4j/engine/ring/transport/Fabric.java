package io.github.nccl4j.engine.ring.transport;

import io.github.nccl4j.control.Mesh;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.engine.Gathers;
import io.github.nccl4j.engine.ring.FifoLayout;
import io.github.nccl4j.engine.ring.Geometry;
import io.github.nccl4j.engine.ring.Ring;
import io.github.nccl4j.engine.ring.Work;
import io.github.nccl4j.engine.ring.transport.Duplex.Offers;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.topology.Topology;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * All of one rank's connections: its two ends of the ring, its edges to single peers, and the mesh. A lone rank's two ends
 * are those of an edge to itself, which no step uses.
 */
public record Fabric(Mesh mesh, Ring ring, Duplex ends, Pairs pairs) {
    /** What a rank needs in order to make its ends. {@code wishes} are by rank, and {@code environment} is for its network transports. */
    public record Request(
            Mesh mesh,
            @Nullable Context device,
            Topology topology,
            List<Wishes> wishes,
            Ring ring,
            Geometry geometry,
            Map<String, String> environment,
            boolean gpuDirect,
            Duration timeout) {
        public EdgePlan edge(int from, int to) {
            return EdgePlan.choose(topology, wishes, from, to);
        }

        boolean sharesProcessWith(int peer) {
            return topology.sites()
                    .get(mesh.rank())
                    .sharesProcessWith(topology.sites().get(peer));
        }
    }

    private record Greeting(Offers offers, long pairsToken) {}

    /** Collective. The scope must last until every rank has returned from this. */
    public static Fabric connect(Request request, Runnable wakeExecutor, Scope scope) {
        Mesh mesh = request.mesh();
        Ring ring = request.ring();
        int rank = mesh.rank();
        mesh.member()
                .describeEdgesWith(other ->
                        request.edge(ring.previous(other), other) + " and " + request.edge(other, ring.next(other)));
        Pairs pairs = new Pairs(request, wakeExecutor);
        long token = Handoff.offer(pairs, scope);
        Duplex ends = Duplex.connect(
                request,
                new Duplex.Wanted(
                        request.edge(rank, ring.next(rank)),
                        request.edge(ring.previous(rank), rank),
                        new FifoLayout(request.geometry()),
                        "ring"),
                ours -> {
                    List<Greeting> all = Gathers.all(
                            mesh, ours.write().int64(token), in -> new Greeting(Offers.read(in), in.int64()));
                    pairs.listen(peer -> all.get(peer).pairsToken());
                    return peer -> all.get(peer).offers();
                },
                wakeExecutor,
                scope);
        return new Fabric(mesh, ring, ends, pairs);
    }

    /** Returns when the edges that the call needs exist, or fails the job and throws. */
    public void prepare(Call call) {
        if (!Work.goesRound(call.kind())) {
            pairs.connect(call);
        }
    }

    public Geometry geometry() {
        return ends.layout().geometry();
    }

    /** Returns whether a rank is in another process, and so could outlive this one. */
    public boolean spansProcesses() {
        return pairs.ranksInProcess().size() < mesh.size();
    }

    /** Delivers what the executor has sent, leaves the job and lets the memory go. The executor's work has ended. */
    public void release() {
        if (mesh.member().failedLongerThan(0)) {
            // First, so that the failure has been passed on before a neighbour sees its edge end.
            mesh.close();
        }
        pairs.release();
        ends.release();
        mesh.close();
    }
}
