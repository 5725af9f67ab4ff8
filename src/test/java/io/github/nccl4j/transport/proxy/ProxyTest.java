package io.github.nccl4j.transport.proxy;

import static io.github.nccl4j.transport.TestNetwork.PATIENCE;
import static io.github.nccl4j.transport.TestNetwork.await;
import static io.github.nccl4j.transport.TestNetwork.geometry;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.transport.NetTransports;
import io.github.nccl4j.transport.PluginTransport;
import io.github.nccl4j.transport.TestNetwork;
import io.github.nccl4j.transport.TestNetwork.Edge;
import io.github.nccl4j.transport.TestNetwork.Pair;
import io.github.nccl4j.transport.TestNetwork.Rank;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.channels.FileChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the proxy does whatever the transport. {@code NetTransportContract} covers the two together. */
class ProxyTest {
    private static final Geometry GEOMETRY = geometry(1, 4, 64);
    private static final NetTransport SOCKET = NetTransports.named("socket", System.getenv());

    private final TestNetwork network = new TestNetwork();

    @AfterEach
    void closeTheNetwork() throws IOException {
        network.close();
    }

    @Test
    void theJobsFailureEndsTheThreadAndLeavesPeersToHearOfItFromTheJob() throws IOException {
        Pair pair = network.pair(SOCKET, GEOMETRY);
        pair.sender().member().latch(Failure.of(Reason.ABORTED, 0, "aborted"));
        await("the thread's end", () -> TestNetwork.proxyThreads().size() == 1);
        assertThat(pair.out().edge().socket().isOpen()).isTrue();
        assertThat(pair.receiver().failure()).isNull();
        pair.sender().proxy().close();
        assertThat(pair.sender().failure()).hasMessage("aborted");
    }

    @Test
    void anEdgeThatCannotOpenReleasesThoseBeforeIt() throws IOException {
        Edge good = network.edge(0, 1, SOCKET, GEOMETRY);
        Edge bad = network.edge(
                2,
                0,
                new PluginTransport() {
                    @Override
                    public Connection open(SocketChannel socket, Endpoint endpoint) throws IOException {
                        throw new IOException("no fabric");
                    }
                },
                GEOMETRY);
        assertThatThrownBy(() -> network.start(0, PATIENCE, good.out(), bad.in()))
                .isInstanceOf(CommunicationException.class)
                .hasMessage("rank 0 cannot open the plugin edge from rank 2 to rank 0: no fabric");
        assertThat(good.out().edge().socket().isOpen()).isFalse();
        assertThat(bad.in().edge().socket().isOpen()).isFalse();
    }

    @Test
    void aTransportThatCompletesMoreThanItWasOfferedReachesNoExecutor() throws IOException {
        Edge edge = network.edge(
                0,
                1,
                new PluginTransport() {
                    @Override
                    protected long report(long completed) {
                        return 5;
                    }
                },
                GEOMETRY);
        Rank receiver = network.start(1, PATIENCE, edge.in());
        assertThat(receiver.awaitFailure()).hasMessageContainingAll("plugin edge", "5 steps complete");
        assertThat(edge.in().fifos().tail(0)).isZero();
    }

    @Test
    void aTransportThatThrowsFailsTheMember() throws IOException {
        Edge edge = network.edge(
                0,
                1,
                new PluginTransport() {
                    @Override
                    protected long report(long completed) {
                        throw new IllegalStateException("broken");
                    }
                },
                GEOMETRY);
        CommunicationException failure = network.start(0, PATIENCE, edge.out()).awaitFailure();
        assertThat(failure).hasMessageContainingAll("plugin edge", "IllegalStateException: broken");
        assertThat(failure.ranks()).containsExactly(0);
    }

    @Test
    void aMappedFileThatShrinksUnderATransportFailsTheJobInThisRanksName(@TempDir Path directory) throws IOException {
        try (Arena arena = Arena.ofShared();
                FileChannel file = FileChannel.open(directory.resolve("mapped"), CREATE, READ, WRITE)) {
            MemorySegment mapped = file.map(FileChannel.MapMode.READ_WRITE, 0, 4096, arena);
            Pair pair = network.pair(
                    new PluginTransport() {
                        @Override
                        protected long report(long completed) {
                            return completed + mapped.get(ValueLayout.JAVA_BYTE, 0);
                        }
                    },
                    GEOMETRY);
            pair.stream(0, 1);
            pair.receiver().proxy().stop();
            file.truncate(0);
            CommunicationException failure = pair.sender().awaitFailure();
            assertThat(failure).hasCauseInstanceOf(InternalError.class);
            assertThat(failure.ranks()).containsExactly(0);
        }
    }

    @Test
    void anErrorInOpeningAnEdgeFailsTheJobInThisRanksNameAndClosesItsSocket() throws IOException {
        Edge edge = network.edge(
                0,
                1,
                new PluginTransport() {
                    @Override
                    public Connection open(SocketChannel socket, Endpoint endpoint) {
                        throw new OutOfMemoryError("Cannot reserve direct buffer memory");
                    }
                },
                GEOMETRY);
        assertThatThrownBy(() -> network.start(1, PATIENCE, edge.in()))
                .hasMessageContaining("direct buffer memory")
                .isInstanceOfSatisfying(
                        CommunicationException.class,
                        failure -> assertThat(failure.ranks()).containsExactly(1));
        assertThat(edge.in().edge().socket().isOpen()).isFalse();
    }

    @Test
    void edgesThatComeLaterShareTheThreadAndAreServedWhileOthersAreAssisted() throws IOException {
        Pair first = network.pair(SOCKET, GEOMETRY);
        Edge later = network.edge(2, 0, SOCKET, GEOMETRY);
        first.sender().proxy().add(List.of(later.in().edge()));
        network.start(2, PATIENCE, later.out());
        await("the steps", () -> {
            first.sender().edges().assist();
            return TestNetwork.pump(later.out().fifos(), later.in().fifos(), 0, 20);
        });
        first.stream(0, 20);
        assertThat(TestNetwork.proxyThreads()).hasSize(3);
    }

    @Test
    void anInterruptEndsACloseThatIsWaitingAndStaysSet() throws IOException {
        Rank sender =
                network.start(0, PATIENCE, network.edge(0, 1, SOCKET, GEOMETRY).out());
        Thread.currentThread().interrupt();
        sender.proxy().close();
        assertThat(Thread.interrupted()).isTrue();
        assertThat(sender.failure().reason()).isEqualTo(Reason.ABORTED);
    }
}
