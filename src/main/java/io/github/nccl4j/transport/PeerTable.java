package io.github.nccl4j.transport;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.algorithm.Ring;
import io.github.nccl4j.algorithm.RingWork;
import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.control.mesh.TypedGather;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.topology.Topology;
import io.github.nccl4j.transport.EdgePair.Offers;
import io.github.nccl4j.transport.fifo.FifoLayout;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * All of one rank's connections: its two ends of the ring, its edges to single peers, and the mesh. A lone rank's two ends
 * are those of an edge to itself, which no step uses.
 */
public record PeerTable(Mesh mesh, Ring ring, EdgePair ends, MessageEdges pairs) {
    /** What a rank needs in order to make its ends. {@code preferences} are by rank, and {@code environment} is for its network transports. */
    public record Request(
            Mesh mesh,
            @Nullable Context device,
            Topology topology,
            List<TransportPreferences> preferences,
            Ring ring,
            Geometry geometry,
            Map<String, String> environment,
            boolean gpuDirect,
            Duration timeout) {
        public EdgePlan edge(int from, int to) {
            return EdgePlan.choose(topology, preferences, from, to);
        }

        boolean sharesProcessWith(int peer) {
            return topology.sites()
                    .get(mesh.rank())
                    .sharesProcessWith(topology.sites().get(peer));
        }
    }

    private record Greeting(Offers offers, long pairsToken) {}

    /** Collective. The scope must last until every rank has returned from this. */
    public static PeerTable connect(Request request, Runnable wakeExecutor, Scope scope) {
        Mesh mesh = request.mesh();
        Ring ring = request.ring();
        int rank = mesh.rank();
        mesh.member()
                .describeEdgesWith(other ->
                        request.edge(ring.previous(other), other) + " and " + request.edge(other, ring.next(other)));
        MessageEdges pairs = new MessageEdges(request, wakeExecutor);
        long token = InProcessObjects.offer(pairs, scope);
        EdgePair ends = EdgePair.connect(
                request,
                new EdgePair.Wanted(
                        request.edge(rank, ring.next(rank)),
                        request.edge(ring.previous(rank), rank),
                        new FifoLayout(request.geometry()),
                        "ring"),
                ours -> {
                    List<Greeting> all = TypedGather.all(
                            mesh, ours.write().int64(token), in -> new Greeting(Offers.read(in), in.int64()));
                    pairs.listen(peer -> all.get(peer).pairsToken());
                    return peer -> all.get(peer).offers();
                },
                wakeExecutor,
                scope);
        return new PeerTable(mesh, ring, ends, pairs);
    }

    /** Returns when the edges that the call needs exist, or fails the job and throws. */
    public void prepare(Call call) {
        if (!RingWork.goesRound(call.kind())) {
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
