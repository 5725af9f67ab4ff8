package io.github.nccl4j.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.conformance.End.Shape;
import io.github.nccl4j.spi.NetTransport;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Holds a {@link NetTransport} to its contract, with slots in host memory and both ends on this machine. Extend it and
 * return the transport. The tests are skipped, with the reason, while the transport reports a problem.
 *
 * <p>One thread drives both ends, so a transport that blocks fails. Each wait takes a new thread.
 */
public abstract class NetTransportConformance {
    private static final Shape SMALL = new Shape(2, 4, 1024);
    private static final long PAUSE_NANOS = 20_000;
    private static final int IDLE_PASSES = 200;

    private final List<End> ends = new ArrayList<>();

    private record Edge(End out, End in) {}

    protected NetTransportConformance() {}

    protected abstract NetTransport transport();

    /** Returns how long any one thing may take. It only bounds a hang. */
    protected Duration patience() {
        return Duration.ofMinutes(1);
    }

    @BeforeEach
    final void requireTheTransport() {
        Optional<String> problem = transport().problem();
        assumeTrue(problem.isEmpty(), problem::orElseThrow);
    }

    @AfterEach
    final void closeAllEnds() {
        within("close()", () -> {
            for (End end : ends) {
                end.close();
            }
        });
    }

    @Test
    final void itsNameCanBeGivenInAList() {
        String name = transport().name();
        assertTrue(name.matches("[^,\\s]+"), "the name '" + name + "' is empty, or has a comma or a space");
        assertFalse(Set.of("p2p", "shm").contains(name.toLowerCase(Locale.ROOT)), "the name " + name + " is taken");
    }

    @ParameterizedTest(name = "{0} channels of {1} slots of {2} bytes")
    @CsvSource({"1, 2, 16, 100", "1, 4, 65536, 30", "3, 8, 4112, 40", "8, 4, 256, 20", "2, 4, 1048576, 7"})
    final void stepsArriveInOrderWithTheirInfoAndOnlyTheirBytes(int channels, int slots, int bytes, int steps) {
        stream(edge(new Shape(channels, slots, bytes)), 0, steps);
    }

    @Test
    final void aChannelThatIsNotReadHoldsUpNoOtherAndLosesNothing() {
        Edge edge = edge(SMALL);
        fillBothEnds(edge);
        stream(edge, 1, 50);
        stream(edge, 0, 60);
    }

    @ParameterizedTest(name = "sender: {0}")
    @ValueSource(booleans = {true, false})
    final void anEndWhosePeerIsSilentWaitsWithoutBlockingAndCanBeClosed(boolean sender) {
        within("an end without a peer", () -> {
            List<SocketChannel> sockets = sockets();
            try (SocketChannel silent = sockets.getLast()) {
                End end = open(sockets.getFirst(), sender, SMALL);
                for (int pass = 0; pass < IDLE_PASSES; pass++) {
                    end.progress();
                }
                assertEquals(0, end.completedSteps(0), "steps completed without a peer");
                assertFalse(end.hasEnded(), "it ended, although its peer is still connected: " + silent);
                end.close();
            }
        });
    }

    @Test
    final void aSenderThatFinishesStillDeliversAll() {
        Edge edge = edge(new Shape(1, 4, 512 << 10));
        fillBothEnds(edge);
        edge.out.finish();
        idle();
        assertFalse(edge.out.hasEnded(), "the sender ended with steps that the receiver had no room for");
        await("the sender's end", () -> !edge.in.receive(0) && edge.out.hasEnded());
        // Whatever the sender's process still holds is lost from here on.
        within("close()", edge.out::close);
        await("the receiver's end", edge.in::hasEnded);
        await("the last steps", () -> !edge.in.receive(0));
        assertEquals(edge.out.steps(0), edge.in.steps(0), "steps that arrived");
    }

    @ParameterizedTest(name = "sender: {0}, receiver: {1}, after {2} steps")
    @CsvSource({"true, false, 5", "false, true, 5", "true, true, 5", "true, true, 0"})
    final void bothEndsEndWhenEitherFinishes(boolean sender, boolean receiver, int steps) {
        Edge edge = edge(SMALL);
        stream(edge, 0, steps);
        if (sender) {
            edge.out.finish();
        }
        if (receiver) {
            edge.in.finish();
        }
        await("both ends' end", () -> edge.out.hasEnded() && edge.in.hasEnded());
    }

    @Test
    final void aReceiverThatFinishesWithoutAnOfferedStepFailsTheSender() {
        Edge edge = edge(SMALL);
        fillBothEnds(edge);
        edge.in.finish();
        assertFails(edge.out, "its receiver finished with steps owed");
    }

    @ParameterizedTest(name = "sender: {0}")
    @ValueSource(booleans = {true, false})
    final void anEndThatVanishesFailsTheOther(boolean sender) {
        Edge edge = edge(SMALL);
        stream(edge, 0, 5);
        within("close()", (sender ? edge.out : edge.in)::close);
        assertFails(sender ? edge.in : edge.out, "its peer closed without finishing");
    }

    @ParameterizedTest(name = "{0} bytes")
    @ValueSource(longs = {-1, 1025, 1L << 32})
    final void aLengthThatNoSlotHoldsFailsTheSender(long bytes) {
        Edge edge = edge(SMALL);
        edge.out.sendClaiming(0, bytes);
        assertFails(edge.out, "filledBytes() threw");
        assertEquals(0, edge.in.completedSteps(0), "steps that arrived");
    }

    /** Here an end runs only after an offer, or while it moves, asks to be polled or has a socket that is ready. */
    @Test
    final void theCallerMaySleepOnTheInterestOps() {
        Edge edge = edge(new Shape(2, 4, 256 << 10));
        within("steps, while sleeping on interestOps()", () -> {
            try (Selector selector = Selector.open()) {
                while (!pump(edge, 0, 20) && !Thread.currentThread().isInterrupted()) {
                    for (End end : ends) {
                        SelectionKey key = end.socket.register(selector, end.connection.interestOps());
                        selector.selectedKeys().clear();
                        selector.selectNow();
                        if (end.isBusy()
                                || key.interestOps() == 0
                                || selector.selectedKeys().contains(key)) {
                            end.progress();
                        }
                    }
                }
            }
        });
    }

    private Edge edge(Shape shape) {
        within("open()", () -> {
            List<SocketChannel> sockets = sockets();
            open(sockets.getFirst(), true, shape);
            open(sockets.getLast(), false, shape);
        });
        return new Edge(ends.getFirst(), ends.getLast());
    }

    private End open(SocketChannel socket, boolean sender, Shape shape) throws IOException {
        ends.add(new End(transport(), socket, sender, shape));
        return ends.getLast();
    }

    private static List<SocketChannel> sockets() throws IOException {
        try (ServerSocketChannel server = ServerSocketChannel.open()) {
            server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            return List.of(SocketChannel.open(server.getLocalAddress()), server.accept());
        }
    }

    /** Carries steps until each channel from {@code firstChannel} on has had so many, and has its slots back. */
    private void stream(Edge edge, int firstChannel, long steps) {
        await("steps", () -> pump(edge, firstChannel, steps));
        await(
                "the sender's slots",
                () -> IntStream.range(firstChannel, edge.out.channels())
                        .allMatch(channel -> edge.out.completedSteps(channel) == steps));
        assertFalse(steps > 0 && (edge.out.isConnecting() || edge.in.isConnecting()), "state() stays CONNECTING");
    }

    /** Fills and reads what slots it can, and returns whether all steps have been read. */
    private static boolean pump(Edge edge, int firstChannel, long steps) {
        boolean done = true;
        for (int channel = firstChannel; channel < edge.out.channels(); channel++) {
            boolean moved = true;
            while (moved) {
                moved = edge.in.receive(channel) || (edge.out.steps(channel) < steps && edge.out.send(channel));
            }
            done &= edge.in.steps(channel) == steps;
        }
        return done;
    }

    /** Fills channel 0's slots at the receiver, which does not read them, and then those at the sender. */
    private void fillBothEnds(Edge edge) {
        int slots = edge.out.slotCount();
        await("the sender's slots", () -> edge.out.send(0) && edge.out.steps(0) == 2L * slots);
        await("the receiver's slots", () -> edge.in.completedSteps(0) == slots);
        idle();
    }

    /** The other end may fail too. It then goes, as its rank would. */
    private void assertFails(End end, String why) {
        within(
                "an IOException from progress(), since " + why,
                () -> assertThrows(
                        IOException.class,
                        () -> {
                            while (!end.hasEnded() && !Thread.currentThread().isInterrupted()) {
                                for (End other : ends) {
                                    if (!other.equals(end)) {
                                        progressOrClose(other);
                                    }
                                }
                                end.progress();
                            }
                        },
                        "progress() must throw, since " + why));
    }

    private static void progressOrClose(End end) throws IOException {
        try {
            end.progress();
        } catch (IOException failed) {
            end.close();
        }
    }

    private void idle() {
        int[] passes = {0};
        await("progress()", () -> passes[0]++ == IDLE_PASSES);
    }

    private void await(String what, BooleanSupplier done) {
        within(what, () -> {
            while (!done.getAsBoolean()) {
                if (!pass()) {
                    LockSupport.parkNanos(PAUSE_NANOS);
                }
            }
        });
    }

    private boolean pass() throws IOException, InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        boolean moved = false;
        for (End end : ends) {
            moved |= end.progress();
        }
        return moved;
    }

    private void within(String what, Executable body) {
        assertTimeoutPreemptively(patience(), body, "waiting for " + what);
    }
}
