package io.github.nccl4j.transport.socket;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.transport.NetTransportContract;
import io.github.nccl4j.transport.NetTransports;
import io.github.nccl4j.transport.TestNetwork;
import io.github.nccl4j.transport.TestNetwork.Edge;
import io.github.nccl4j.transport.TestNetwork.Pair;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SocketTransportTest extends NetTransportContract {
    @Override
    protected NetTransport transport() {
        return NetTransports.named("socket", System.getenv());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0 | 3 |  2 |  0 |    0 | channel 2 of 2
            0 | 3 | -1 |  0 |    0 | channel -1 of 2
            0 | 3 |  0 |  2 |    0 | step 2 on channel 0, where step 1 is next
            0 | 3 |  0 |  1 | 1025 | claims 1,025 bytes
            0 | 3 |  0 |  1 |   -1 | claims -1 bytes
            0 | 4 |  0 |  1 |    0 | unexpected frame
            0 | 1 |  0 |  0 |    0 | unexpected frame
            0 | 2 |  0 |  3 |    0 | closed after 3 steps, but 2 arrived
            0 | 2 |  0 |  1 |    0 | closed after 1 steps, but 2 arrived
            1 | 4 |  0 |  6 |    0 | credit for 6 steps
            1 | 4 |  0 | -1 |    0 | credit for -1 steps
            1 | 3 |  0 |  0 |    0 | unexpected frame
            """)
    void aFrameOutOfBoundsFailsTheEdge(int from, int kind, int channel, long value, long bytes, String message)
            throws IOException {
        Pair pair = network.pair(transport(), SMALL);
        pair.stream(0, 1);
        (from == 0 ? pair.out() : pair.in()).write(frame(kind, channel, value, bytes));
        assertThat(assertBlames(from == 0 ? pair.receiver() : pair.sender(), from))
                .hasMessageContaining(message);
        assertThat(pair.in().fifos().tail(0)).isEqualTo(1);
    }

    @ParameterizedTest
    @CsvSource({"2, 0, version 2", "1, 65537, no greeting", "1, -1, no greeting", "1, 0, the other is a ;"})
    void aGreetingOutOfBoundsFailsTheEdge(int version, long bytes, String message) throws IOException {
        Edge edge = network.edge(0, 1, transport(), SMALL);
        edge.out().write(frame(0x6e6a346e, version, bytes, 0));
        assertThat(assertBlames(network.start(1, TestNetwork.PATIENCE, edge.in()), 0))
                .hasMessageContaining(message);
    }

    @Test
    void aStepWithoutCreditOverwritesNothing() throws IOException {
        int slots = 4;
        Pair pair = network.pair(transport(), TestNetwork.geometry(1, slots, 16));
        for (int step = 0; step < slots; step++) {
            assertThat(pair.out().fifos().trySend(0)).isTrue();
        }
        TestNetwork.await("the steps", () -> pair.in().fifos().tail(0) == slots);
        pair.out().write(frame(3, 0, slots, 0));
        assertThat(assertBlames(pair.receiver(), 0)).hasMessageContaining("credit for 4");
        assertThat(pair.in().fifos().tryReceive(0)).isTrue();
    }

    private static ByteBuffer frame(int kind, int channel, long value, long bytes) {
        return ByteBuffer.allocate(48)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(0, kind)
                .putInt(4, channel)
                .putLong(8, value)
                .putLong(40, bytes);
    }
}
