package io.github.nccl4j.transport.rdma;

import static io.github.nccl4j.transport.TestNetwork.PATIENCE;
import static io.github.nccl4j.transport.TestNetwork.geometry;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.transport.NetTransports;
import io.github.nccl4j.transport.TestNetwork;
import io.github.nccl4j.transport.TestNetwork.Edge;
import io.github.nccl4j.transport.TestNetwork.Pair;
import io.github.nccl4j.transport.TestNetwork.Rank;
import io.github.nccl4j.transport.rdma.RdmaTransport.Verb;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Tag("rdma")
class RdmaDeviceTest {
    private static final Geometry GEOMETRY = geometry(3, 4, 4096);

    private final TestNetwork network = new TestNetwork();

    @BeforeEach
    void requireADevice() {
        Optional<String> problem = new RdmaTransport(Verb.WRITE, System.getenv()).problem();
        assumeTrue(problem.isEmpty(), problem::orElseThrow);
    }

    @AfterEach
    void closeTheNetwork() throws IOException {
        network.close();
    }

    @ParameterizedTest
    @EnumSource
    void stepsArriveThroughTheFlushThatDeviceMemoryNeeds(Verb verb) throws IOException {
        Pair pair = network.pair(new RdmaTransport(verb, System.getenv(), true), GEOMETRY);
        pair.stream(0, 30);
        pair.sender().proxy().close();
        pair.receiver().proxy().close();
        pair.assertHealthy();
    }

    @Test
    void endsInDifferentModesFail() throws IOException {
        Edge edge = network.edge(
                0,
                1,
                NetTransports.named("rdma", System.getenv()),
                GEOMETRY,
                NetTransports.named("rdma-send", System.getenv()),
                GEOMETRY);
        Rank sender = network.start(0, PATIENCE, edge.out());
        network.start(1, PATIENCE, edge.in());
        assertThat(sender.awaitFailure()).hasMessageContainingAll("rdma sender", "rdma-send receiver");
    }

    @Test
    void aPortIsChosenOrLeftOutByItsName() throws IOException {
        RdmaPort port = RdmaPort.open(RdmaSettings.of(System.getenv()));
        port.close();
        assertThat(with("NCCL_IB_HCA", "=" + port).problem()).isEmpty();
        assertThat(with("NCCL_IB_HCA", "=" + port.device() + ":99").problem().orElseThrow())
                .contains(port + " is left out by NCCL_IB_HCA");
    }

    @Test
    void anEdgeThatCannotOpenNamesItselfAndTheSetting() throws IOException {
        Edge edge = network.edge(0, 1, with("NCCL_IB_GID_INDEX", "255"), GEOMETRY);
        assertThatThrownBy(() -> network.start(0, PATIENCE, edge.out()))
                .isInstanceOf(CommunicationException.class)
                .hasMessageContainingAll("the rdma edge from rank 0 to rank 1", "no GID at NCCL_IB_GID_INDEX=255");
    }

    @Test
    void aQueueThatTheDeviceCannotHoldIsRefusedWithItsReason() throws IOException {
        Edge edge = network.edge(0, 1, NetTransports.named("rdma", System.getenv()), geometry(1, 1 << 20, 16));
        assertThatThrownBy(() -> network.start(0, PATIENCE, edge.out()))
                .isInstanceOf(CommunicationException.class)
                .hasMessageMatching(".*ibv_create_.. failed: Invalid argument.*");
    }

    private static NetTransport with(String variable, String value) {
        Map<String, String> environment = new HashMap<>(System.getenv());
        environment.put(variable, value);
        return new RdmaTransport(Verb.WRITE, environment);
    }
}
