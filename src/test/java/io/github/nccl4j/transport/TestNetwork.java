package io.github.nccl4j.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.transport.proxy.NetEdge;
import io.github.nccl4j.transport.proxy.ProxiedEdges;
import io.github.nccl4j.transport.proxy.Proxy;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/** Ranks that are joined by nothing but their edges, over loopback. Closing it checks that all has been released. */
public final class TestNetwork implements AutoCloseable {
    public static final Duration PATIENCE = Duration.ofMinutes(2);

    private final List<Rank> ranks = new ArrayList<>();
    private final List<End> ends = new ArrayList<>();

    public record End(TestFifos fifos, NetEdge edge) {
        /** Writes to the other end behind the proxy's back. */
        public void write(ByteBuffer bytes) throws IOException {
            while (bytes.hasRemaining()) {
                edge.socket().write(bytes);
            }
        }
    }

    public record Edge(End out, End in) {}

    public record Rank(Member member, Proxy proxy, ProxiedEdges edges, AtomicLong wakes) {
        public CommunicationException failure() {
            return catchThrowableOfType(CommunicationException.class, member::checkLatch);
        }

        public CommunicationException awaitFailure() {
            await("a failure", () -> failure() != null);
            return failure();
        }
    }

    /** A connected edge from rank 0 to rank 1. */
    public record Pair(Rank sender, Rank receiver, End out, End in) {
        public void assertHealthy() {
            sender.member.checkLatch();
            receiver.member.checkLatch();
        }

        /** Runs both executors until the channels from {@code firstChannel} on have each carried this many steps. */
        public void stream(int firstChannel, long steps) {
            await("the steps", () -> {
                assertHealthy();
                return pump(out.fifos, in.fifos, firstChannel, steps);
            });
        }
    }

    /** Takes what steps it can at both ends, and returns whether all have arrived. */
    public static boolean pump(TestFifos out, TestFifos in, int firstChannel, long steps) {
        boolean done = true;
        for (int channel = firstChannel; channel < out.geometry.channels(); channel++) {
            for (boolean moved = true; moved; ) {
                moved = (out.steps(channel) < steps && out.trySend(channel)) || in.tryReceive(channel);
            }
            done &= in.steps(channel) >= steps;
        }
        return done;
    }

    public static void await(String what, BooleanSupplier done) {
        Waits.until(done, what, PATIENCE, Backoff.HOST);
    }

    public static Geometry geometry(int channels, int slotCount, int slotBytes) {
        return new Geometry(channels, slotCount, slotBytes, 1, 1);
    }

    public Edge edge(int from, int to, NetTransport transport, Geometry geometry) throws IOException {
        return edge(from, to, transport, geometry, transport, geometry);
    }

    public Edge edge(int from, int to, NetTransport sending, Geometry out, NetTransport receiving, Geometry in)
            throws IOException {
        try (ServerSocketChannel server = ServerSocketChannel.open()) {
            server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            return new Edge(
                    end(from, to, sending, out, SocketChannel.open(server.getLocalAddress())),
                    end(from, to, receiving, in, server.accept()));
        }
    }

    private End end(int from, int to, NetTransport transport, Geometry geometry, SocketChannel socket) {
        TestFifos fifos = new TestFifos(geometry);
        ends.add(new End(fifos, new NetEdge(from, to, transport, socket, fifos.link)));
        return ends.getLast();
    }

    public Rank start(int rank, Duration timeout, End... own) {
        Member member = Job.alone(rank, 16);
        AtomicLong wakes = new AtomicLong();
        List<NetEdge> edges = List.of(own).stream().map(End::edge).toList();
        Proxy proxy = new Proxy(member, timeout, wakes::incrementAndGet);
        try {
            ranks.add(new Rank(member, proxy, proxy.add(edges), wakes));
        } catch (CommunicationException e) {
            member.detach();
            throw e;
        }
        return ranks.getLast();
    }

    public Pair pair(NetTransport transport, Geometry geometry) throws IOException {
        Edge edge = edge(0, 1, transport, geometry);
        Pair pair = new Pair(start(0, PATIENCE, edge.out), start(1, PATIENCE, edge.in), edge.out, edge.in);
        pair.sender.proxy.awaitConnected();
        pair.receiver.proxy.awaitConnected();
        return pair;
    }

    public static List<Thread> proxyThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().startsWith("nccl4j-proxy-"))
                .toList();
    }

    @Override
    public void close() throws IOException {
        ranks.forEach(rank -> rank.proxy.stop());
        for (Rank rank : ranks) {
            rank.proxy.close();
            rank.member.detach();
        }
        for (End end : ends) {
            end.edge.socket().close();
            assertThat(end.fifos.free()).as("the FIFOs' memory was released").isTrue();
        }
        ranks.clear();
        ends.clear();
        assertThat(proxyThreads()).isEmpty();
    }
}
