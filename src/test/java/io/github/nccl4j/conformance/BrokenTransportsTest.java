package io.github.nccl4j.conformance;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.spi.NetTransport.Connection;
import io.github.nccl4j.spi.NetTransport.State;
import io.github.nccl4j.transport.PluginTransport;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The conformance tests can fail. Each case breaks one method of a transport that passes them. */
class BrokenTransportsTest {
    private static void stream(NetTransportConformance tests) {
        tests.stepsArriveInOrderWithTheirInfoAndOnlyTheirBytes(1, 4, 256, 20);
    }

    private interface Fault {
        Object instead(Callable<Object> method, NetTransport.Endpoint end) throws Exception;
    }

    @Test
    void wrongBytesAreFound() {
        assertFound(BrokenTransportsTest::stream, "has a wrong byte", "progress", (progress, end) -> {
            Object moved = progress.call();
            end.slots(0).asSlice(0, end.isSender() ? 0 : 8).fill((byte) 0);
            return moved;
        });
    }

    @Test
    void completingTooMuchIsFound() {
        assertFound(
                BrokenTransportsTest::stream,
                "completed()",
                "completed",
                (completed, _) -> 2 * (long) completed.call());
    }

    @Test
    @Tag("slow")
    void aSwallowedErrorIsFound() {
        assertFound(tests -> tests.anEndThatVanishesFailsTheOther(true), "IOException", "progress", (progress, _) -> {
            try {
                return progress.call();
            } catch (InvocationTargetException swallowed) {
                return false;
            }
        });
    }

    @Test
    void endingTooSoonIsFound() {
        assertFound(
                tests -> tests.anEndWhosePeerIsSilentWaitsWithoutBlockingAndCanBeClosed(true),
                "it ended",
                "state",
                (_, _) -> State.ENDED);
    }

    @Test
    @Tag("slow")
    void sleepingOnTheWrongEventIsFound() {
        assertFound(
                NetTransportConformance::theCallerMaySleepOnTheInterestOps,
                "sleeping on interestOps()",
                "interestOps",
                (_, _) -> SelectionKey.OP_CONNECT);
    }

    private static void assertFound(
            Consumer<NetTransportConformance> test, String message, String method, Fault fault) {
        NetTransport broken = new PluginTransport() {
            @Override
            public Connection open(SocketChannel socket, Endpoint end) throws IOException {
                Connection sound = super.open(socket, end);
                return (Connection) Proxy.newProxyInstance(
                        getClass().getClassLoader(),
                        new Class<?>[] {Connection.class},
                        (_, called, arguments) -> called.getName().matches(method)
                                ? fault.instead(() -> called.invoke(sound, arguments), end)
                                : called.invoke(sound, arguments));
            }
        };
        NetTransportConformance tests = new NetTransportConformance() {
            @Override
            protected NetTransport transport() {
                return broken;
            }

            /** Short only where the fault shows as a wait, which then times out on any machine. */
            @Override
            protected Duration patience() {
                return message.matches("IOException|sleeping.*") ? Duration.ofSeconds(4) : super.patience();
            }
        };
        assertThatThrownBy(() -> test.accept(tests))
                .isInstanceOf(AssertionError.class)
                .hasMessageContaining(message);
        tests.closeAllEnds();
    }
}
