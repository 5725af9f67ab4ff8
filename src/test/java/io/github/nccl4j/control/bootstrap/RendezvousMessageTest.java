package io.github.nccl4j.control.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.wire.Mutations;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class RendezvousMessageTest {
    private static final InetSocketAddress ADDRESS = new InetSocketAddress(InetAddress.ofLiteral("::1"), 1234);
    private static final List<RendezvousMessage> SAMPLES = List.of(
            new RendezvousMessage.Register(5, ADDRESS),
            new RendezvousMessage.GiveUp("3 s"),
            new RendezvousMessage.Welcome(new UUID(3, 4), ADDRESS),
            new RendezvousMessage.NoMesh(Failure.of(Reason.MISMATCH, 4, "ranks disagree")));

    @Test
    void everyKindOfMessageReadsBackAsItWasWritten() throws ProtocolException {
        assertThat(SAMPLES).hasSameSizeAs(RendezvousMessage.class.getPermittedSubclasses());
        for (RendezvousMessage message : SAMPLES) {
            assertThat(RendezvousMessage.decode(message.encode())).isEqualTo(message);
        }
    }

    @Test
    void aDamagedMessageIsRefusedOrIsAValidOne() throws ProtocolException {
        Random random = new Random(5);
        int refused = 0;
        for (int round = 0; round < 10_000; round++) {
            byte[] valid;
            try {
                valid = RendezvousMessage.decode(
                                Mutations.of(SAMPLES.get(round % SAMPLES.size()).encode(), random))
                        .encode();
            } catch (ProtocolException e) {
                refused++;
                continue;
            }
            assertThat(RendezvousMessage.decode(valid).encode()).isEqualTo(valid);
        }
        assertThat(refused).isBetween(1000, 9000);
    }
}
