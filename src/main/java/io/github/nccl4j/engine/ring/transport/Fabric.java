package io.github.nccl4j.engine.ring.transport;

import io.github.nccl4j.control.Failure;
import io.github.nccl4j.control.Member;
import io.github.nccl4j.control.Mesh;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.engine.Gathers;
import io.github.nccl4j.engine.ring.FifoLayout;
import io.github.nccl4j.engine.ring.Ring;
import io.github.nccl4j.engine.ring.proxy.NetEdge;
import io.github.nccl4j.engine.ring.proxy.Proxy;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.CudaException;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.wire.Encoder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One rank's place in a ring: its two ends, the proxy if either needs one, and the mesh. A lone rank's two ends are those
 * of an edge to itself, which no step uses.
 */
public record Fabric(
        Mesh mesh,
        Ring ring,
        FifoLayout layout,
        End out,
        End in,
        @Nullable Proxy proxy) {
    /** What a rank needs in order to make its ends. {@code edges} are by sending rank, and {@code environment} is for its network transports. */
    public record Request(
            Mesh mesh,
            @Nullable Context device,
            Ring ring,
            List<EdgePlan> edges,
            FifoLayout layout,
            Map<String, String> environment,
            boolean gpuDirect,
            Duration timeout) {}

    @SuppressWarnings("ArrayRecordComponent") // never compared
    private record Offers(byte[] asSender, byte[] asReceiver) {}

    /** Collective. The scope must last until every rank has returned from this. */
    public static Fabric connect(Request request, Runnable wakeExecutor, Scope scope) {
        Mesh mesh = request.mesh();
        Ring ring = request.ring();
        EdgePlan outgoing = request.edges().get(mesh.rank());
        EdgePlan incoming = request.edges().get(ring.previous(mesh.rank()));
        mesh.member()
                .describeEdgesWith(rank -> request.edges().get(ring.previous(rank)) + " and "
                        + request.edges().get(rank));
        Ports ports = new Ports(request, scope);
        Encoder asSender = new Encoder();
        Encoder asReceiver = new Encoder();
        Ports.Port sending = on(outgoing, () -> ports.offer(outgoing, true, asSender));
        Ports.Port receiving = on(incoming, () -> ports.offer(incoming, false, asReceiver));

        List<Offers> offers = Gathers.all(
                mesh,
                new Encoder().bytes(asSender.toBytes()).bytes(asReceiver.toBytes()),
                from -> new Offers(from.bytes(), from.bytes()));
        End out = open(
                mesh,
                outgoing,
                outgoing.to(),
                sending,
                offers.get(outgoing.to()).asReceiver());
        End in = open(
                mesh,
                incoming,
                incoming.from(),
                receiving,
                offers.get(incoming.from()).asSender());

        List<NetEdge> netEdges = ports.takeNetEdges();
        Proxy proxy = netEdges.isEmpty() ? null : Proxy.start(mesh.member(), netEdges, request.timeout(), wakeExecutor);
        out.retain();
        in.retain();
        return new Fabric(mesh, ring, request.layout(), out, in, proxy);
    }

    /** A peer's memory goes when it fails or dies, and then that is the error. */
    private static End open(Mesh mesh, EdgePlan edge, int peer, Ports.Port port, byte[] offer) {
        try {
            return on(edge, () -> Gathers.read(offer, port::open));
        } catch (RuntimeException e) {
            Member member = mesh.member();
            if (member.hearFrom(peer)) {
                throw member.fail(new Failure(
                        Reason.ABORTED, List.of(peer), "rank " + peer + " was lost while " + edge + " was set up", e));
            }
            member.checkLatch();
            throw e;
        }
    }

    /** Names the edge in an error of the driver's, which cannot know it. */
    private static <T> T on(EdgePlan edge, Supplier<T> step) {
        try {
            return step.get();
        } catch (CudaException e) {
            throw new Nccl4jException("cannot set up " + edge + ": " + e.getMessage(), e);
        }
    }

    /** Returns whether a neighbour is in another process, and so could outlive this one. */
    public boolean spansProcesses() {
        return !out.edge().sameProcess() || !in.edge().sameProcess();
    }

    /** Delivers what the executor has sent, leaves the job and lets the memory go. The executor's work has ended. */
    public void release() {
        if (proxy != null) {
            if (mesh.member().failedLongerThan(0)) {
                // First, so that the failure has been passed on before a neighbour sees its edge end.
                mesh.close();
            }
            proxy.close();
        }
        mesh.close();
        out.release();
        in.release();
    }
}
