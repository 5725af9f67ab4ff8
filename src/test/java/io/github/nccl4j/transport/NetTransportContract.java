package io.github.nccl4j.transport;

import static io.github.nccl4j.transport.TestNetwork.PATIENCE;
import static io.github.nccl4j.transport.TestNetwork.await;
import static io.github.nccl4j.transport.TestNetwork.geometry;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.transport.TestNetwork.Edge;
import io.github.nccl4j.transport.TestNetwork.Pair;
import io.github.nccl4j.transport.TestNetwork.Rank;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What the proxy and a built-in transport must do together. {@code NetTransportConformance} is the part that holds for any
 * transport, and needs no internals.
 */
public abstract class NetTransportContract {
    protected static final Geometry SMALL = geometry(2, 4, 1024);

    protected final TestNetwork network = new TestNetwork();

    protected abstract NetTransport transport();

    @BeforeEach
    final void requireTheTransport() {
        Optional<String> problem = transport().problem();
        assumeTrue(problem.isEmpty(), problem::orElseThrow);
    }

    @AfterEach
    final void closeTheNetwork() throws IOException {
        network.close();
    }

    @ParameterizedTest
    @CsvSource({"1, 2, 16, 100", "1, 4, 65536, 50", "3, 8, 4112, 50", "32, 4, 256, 20", "2, 4, 2097152, 9"})
    void stepsOfEverySizeArriveInOrderWithTheirInfoAndOnlyTheirBytes(int channels, int slots, int bytes, int steps)
            throws IOException {
        Pair pair = network.pair(transport(), geometry(channels, slots, bytes));
        pair.stream(0, steps);
        await("the last slot", () -> pair.out().fifos().head(channels - 1) == steps);
        assertThat(pair.in().fifos().tail(channels - 1)).isEqualTo(steps);
        await("the sender's wake", () -> pair.sender().wakes().get() > 0);
        await("the receiver's wake", () -> pair.receiver().wakes().get() > 0);
    }

    @Test
    void aChannelThatIsNotReadHoldsUpItsSenderAndNoOtherChannel() throws IOException {
        Pair pair = network.pair(transport(), SMALL);
        fillBothFifos(pair);
        pair.stream(1, 50);
        assertThat(pair.out().fifos().trySend(0)).isFalse();
        assertThat(pair.in().fifos().tail(0)).isEqualTo(SMALL.slotCount());
        pair.stream(0, 60);
    }

    @Test
    void aRingOfRanksConnectsCarriesDataAndClosesOneRankAtATime() throws IOException {
        int size = 8;
        List<Edge> edges = new ArrayList<>();
        List<Rank> ranks = new ArrayList<>();
        for (int rank = 0; rank < size; rank++) {
            edges.add(network.edge(rank, (rank + 1) % size, transport(), SMALL));
        }
        for (int rank = 0; rank < size; rank++) {
            Edge incoming = edges.get((rank + size - 1) % size);
            ranks.add(network.start(rank, PATIENCE, edges.get(rank).out(), incoming.in()));
        }
        for (Edge edge : edges) {
            await(
                    "the steps",
                    () -> TestNetwork.pump(edge.out().fifos(), edge.in().fifos(), 0, 20));
        }
        ranks.forEach(rank -> rank.proxy().close());
        assertThat(ranks).allSatisfy(rank -> assertThat(rank.failure()).isNull());
    }

    @Test
    void anExecutorThatAssistsAndThenStopsLosesNothing() throws IOException {
        Pair pair = network.pair(transport(), SMALL);
        await("the steps", () -> {
            pair.sender().edges().assist();
            pair.receiver().edges().assist();
            return TestNetwork.pump(pair.out().fifos(), pair.in().fifos(), 0, 50);
        });
        pair.stream(0, 70);
        pair.assertHealthy();
    }

    @Test
    void closeDeliversWhatIsStillInFlight() throws Exception {
        Pair pair = network.pair(transport(), geometry(1, 4, 512 << 10));
        fillBothFifos(pair);
        Thread closer = Thread.ofPlatform().start(pair.sender().proxy()::close);
        assertThat(closer.join(Duration.ofMillis(100))).isFalse();
        await(
                "the steps",
                () -> pair.in().fifos().tryReceive(0) && pair.in().fifos().steps(0) == 8);
        assertThat(closer.join(PATIENCE)).isTrue();
        pair.receiver().proxy().close();
        pair.assertHealthy();
    }

    @Test
    void stepsCanBeReadAfterTheirSenderHasClosed() throws IOException {
        Pair pair = network.pair(transport(), SMALL);
        assertThat(pair.out().fifos().trySend(1)).isTrue();
        pair.sender().proxy().close();
        pair.sender().proxy().close();
        await("the step", () -> pair.in().fifos().tryReceive(1));
        pair.receiver().proxy().close();
        pair.assertHealthy();
    }

    @Test
    void bothEndsMayCloseAtOnceEvenBeforeTheyHaveConnected() throws Exception {
        for (int round = 0; round < 5; round++) {
            Edge edge = network.edge(0, 1, transport(), SMALL);
            Rank sender = network.start(0, PATIENCE, edge.out());
            Thread closer = Thread.ofPlatform().start(sender.proxy()::close);
            Rank receiver = network.start(1, PATIENCE, edge.in());
            receiver.proxy().close();
            assertThat(closer.join(PATIENCE)).isTrue();
            new Pair(sender, receiver, edge.out(), edge.in()).assertHealthy();
        }
    }

    @Test
    void aReceiverThatClosesIsAnErrorOnlyOnceThereIsMoreToSend() throws IOException {
        Pair pair = network.pair(transport(), SMALL);
        pair.stream(0, 5);
        pair.receiver().proxy().close();
        pair.assertHealthy();
        assertThat(pair.out().fifos().trySend(0)).isTrue();
        pair.sender().proxy().close();
        assertBlames(pair.sender(), 1);
    }

    @Test
    void aReceiverThatClosesWithStepsOwedFailsTheSender() throws IOException {
        Pair pair = network.pair(transport(), SMALL);
        fillBothFifos(pair);
        pair.receiver().proxy().close();
        assertThat(assertBlames(pair.sender(), 1)).hasMessageContaining("closed");
        assertThat(Optional.ofNullable(pair.receiver().failure()).map(CommunicationException::reason))
                .as("the receiver's close does not wait in vain")
                .isNotEqualTo(Optional.of(Reason.TIMEOUT));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void aPeerThatDiesFailsTheOtherEnd(int dying) throws IOException {
        Pair pair = network.pair(transport(), SMALL);
        pair.stream(1, 5);
        fillBothFifos(pair);
        Rank victim = dying == 0 ? pair.sender() : pair.receiver();
        victim.proxy().stop();
        victim.proxy().close();
        assertBlames(dying == 0 ? pair.receiver() : pair.sender(), dying);
        assertThat(victim.failure()).isNull();
    }

    @Test
    void closeGivesUpOnAReceiverThatNeverReads() throws IOException {
        Edge edge = network.edge(0, 1, transport(), SMALL);
        Rank receiver = network.start(1, PATIENCE, edge.in());
        Rank sender = network.start(0, Duration.ofMillis(200), edge.out());
        fillBothFifos(new Pair(sender, receiver, edge.out(), edge.in()));
        sender.proxy().close();
        assertThat(assertBlames(sender, 1).reason()).isEqualTo(Reason.TIMEOUT);
    }

    @Test
    void stopEndsACloseThatIsWaiting() throws Exception {
        Pair pair = network.pair(transport(), SMALL);
        fillBothFifos(pair);
        Thread closer = Thread.ofPlatform().start(pair.sender().proxy()::close);
        assertThat(closer.join(Duration.ofMillis(50))).isFalse();
        pair.sender().proxy().stop();
        assertThat(closer.join(PATIENCE.dividedBy(2))).isTrue();
    }

    @Test
    void aSilentPeerIsATimeout() throws IOException {
        Rank sender = network.start(
                0,
                Duration.ofMillis(100),
                network.edge(0, 1, transport(), SMALL).out());
        assertThatThrownBy(sender.proxy()::awaitConnected).isInstanceOf(CommunicationException.class);
        assertThat(assertBlames(sender, 1).reason()).isEqualTo(Reason.TIMEOUT);
    }

    @Test
    void endsWithDifferentSlotsFail() throws IOException {
        Edge edge = network.edge(0, 1, transport(), SMALL, transport(), geometry(2, 4, 512));
        Rank sender = network.start(0, PATIENCE, edge.out());
        Rank receiver = network.start(1, PATIENCE, edge.in());
        assertThat(assertBlames(sender, 1)).hasMessageContainingAll("1024", "512");
        assertThat(assertBlames(receiver, 0)).hasMessageContainingAll("1024", "512");
    }

    @ParameterizedTest
    @ValueSource(longs = {-1, 1025, 1L << 32})
    void aLengthThatNoSlotHoldsIsNeverSent(long bytes) throws IOException {
        Pair pair = network.pair(transport(), SMALL);
        pair.out().fifos().sendClaiming(0, bytes);
        assertThat(pair.sender().awaitFailure()).hasMessageContaining("a slot holds 1,024");
        assertThat(pair.in().fifos().tail(0)).isZero();
    }

    @ParameterizedTest
    @CsvSource({"0, false", "1, false", "0, true", "1, true"})
    void garbageOnTheSocketFailsTheEdgeAndDeliversNothing(int babbler, boolean connected) throws IOException {
        Edge edge = network.edge(0, 1, transport(), SMALL);
        Rank listener = network.start(1 - babbler, PATIENCE, babbler == 0 ? edge.in() : edge.out());
        TestNetwork.End theirs = babbler == 0 ? edge.out() : edge.in();
        if (connected) {
            network.start(babbler, PATIENCE, theirs).proxy().awaitConnected();
        }
        byte[] garbage = new byte[500];
        new SplittableRandom(babbler).nextBytes(garbage);
        theirs.write(ByteBuffer.wrap(garbage));
        assertBlames(listener, babbler);
        assertThat(edge.in().fifos().tail(0) + edge.in().fifos().tail(1)).isZero();
    }

    @Test
    void closeLeavesNoThreadOrDescriptor() throws IOException {
        Set<String> before = Set.of();
        // The first round opens what the JDK and the transport's library keep for good.
        for (int round = 0; round < 3; round++) {
            before = round == 1 ? descriptors() : before;
            Pair pair = network.pair(transport(), SMALL);
            pair.stream(0, 3);
            assertThat(TestNetwork.proxyThreads()).hasSize(2).allMatch(Thread::isDaemon);
            pair.sender().proxy().close();
            pair.receiver().proxy().close();
            assertThat(TestNetwork.proxyThreads()).isEmpty();
        }
        assertThat(descriptors()).isSubsetOf(before);
    }

    /** Returns the open sockets, pollers and devices. Files are left out, since the JVM opens jars when it likes. */
    private static Set<String> descriptors() throws IOException {
        try (Stream<Path> all = Files.list(Path.of("/proc/self/fd"))) {
            return all.map(NetTransportContract::describe)
                    .filter(target -> target.matches("\\d+ (socket:|anon_inode:|/dev/).*"))
                    .collect(Collectors.toSet());
        }
    }

    private static String describe(Path descriptor) {
        try {
            return descriptor.getFileName() + " " + Files.readSymbolicLink(descriptor);
        } catch (IOException closedMeanwhile) {
            return "";
        }
    }

    /** Fills the receiver's slots of an unused channel 0, and then the sender's. */
    private static void fillBothFifos(Pair pair) {
        TestFifos out = pair.out().fifos();
        int slots = out.geometry.slotCount();
        await("the sender's slots", () -> out.trySend(0) && out.steps(0) == 2L * slots);
        await("the receiver's slots", () -> pair.in().fifos().tail(0) == slots);
    }

    protected final CommunicationException assertBlames(Rank rank, int peer) {
        CommunicationException failure = rank.awaitFailure();
        assertThat(failure).hasMessageContaining("the " + transport().name() + " edge from rank 0 to rank 1");
        assertThat(failure.ranks()).containsExactly(peer);
        return failure;
    }
}
