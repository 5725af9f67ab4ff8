package io.github.nccl4j.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.testing.process.Leftovers;
import io.github.nccl4j.testing.process.ProcessJob;
import io.github.nccl4j.testing.process.RankProcess;
import io.github.nccl4j.topology.Discovery;
import io.github.nccl4j.topology.Topology;
import io.github.nccl4j.transport.rdma.RdmaTransport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Two processes of this host, joined by real verbs. */
@Tag("rdma")
class RdmaProcessesTest {
    @BeforeEach
    void assumeADevice() {
        Optional<String> problem = new RdmaTransport(RdmaTransport.Verb.WRITE, System.getenv()).problem();
        assumeTrue(problem.isEmpty(), problem::orElseThrow);
    }

    private static String nearestAdapter(int rank) {
        return new Topology(Collections.nCopies(2, Discovery.ofThisProcess().locate(null)))
                .nearestNic(rank)
                .orElseThrow()
                .rdmaDevice();
    }

    @ParameterizedTest
    @ValueSource(strings = {"rdma", "rdma-send"})
    void collectivesAreRightOnTheAdapterThatWasNamedAndAKillIsHeardOf(String transport) throws IOException {
        String adapter = nearestAdapter(0);
        try (ProcessJob ranks =
                ProcessJob.onLoopback(2, Map.of("NCCL4J_TRANSPORT", transport, "NCCL_IB_HCA", "=" + adapter))) {
            String name = transport.toUpperCase(Locale.ROOT);
            assertThat(ranks.agree("environment")).isEqualTo(List.of(name, name).toString());
            assertThat(adapters(ranks.get(1))).containsExactly(adapter);
            assertThat(ranks.agree("run 12")).isEqualTo("12");
            ranks.agree("program 0");
            ranks.agree("finish");

            ranks.agree("environment");
            ranks.get(0).tell(RankProcess.WORK);
            ranks.get(1).ask("run 2").value();
            ranks.get(1).close();
            RankProcess.Reply lost = ranks.get(0).reply();
            assertThat(lost.ranks()).containsExactly(1);
            assertThat(lost.text()).contains("the " + transport + " edge from rank");
            ranks.get(0).ask("close").value();
            assertThat(adapters(ranks.get(0))).isEmpty();
        }
    }

    @Test
    void withNoneNamedEachRankOpensTheAdapterThatTheTopologyGivesIt() throws IOException {
        try (ProcessJob ranks = ProcessJob.onLoopback(2, Map.of("NCCL4J_TRANSPORT", "rdma", "NCCL_IB_HCA", ""))) {
            ranks.agree("environment");
            for (int rank = 0; rank < 2; rank++) {
                assertThat(adapters(ranks.get(rank))).containsExactly(nearestAdapter(rank));
            }
        }
    }

    private static Set<String> adapters(RankProcess rank) throws IOException {
        Set<String> open = new HashSet<>();
        for (Path descriptor :
                Leftovers.descriptors(String.valueOf(rank.process().pid()))) {
            Path device = Path.of(Leftovers.target(descriptor));
            if (device.startsWith("/dev/infiniband")) {
                open.add(Files.readString(Path.of(
                                "/sys/class/infiniband_verbs",
                                device.getFileName().toString(),
                                "ibdev"))
                        .strip());
            }
        }
        return open;
    }
}
