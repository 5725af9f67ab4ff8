package io.github.nccl4j.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.testing.process.Hosts;
import io.github.nccl4j.testing.process.ProcessJob;
import io.github.nccl4j.testing.process.RankProcess;
import io.github.nccl4j.testing.process.RankProcess.Reply;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Four ranks on two hosts, which are network namespaces, with the variables that a user would set. */
@Tag("slow")
class HostsTest {
    private static final String MIXED = "[SHM, SOCKET, SHM, SOCKET]";

    private Path secret;

    @BeforeEach
    void makeSecret(@TempDir Path directory) throws IOException {
        secret = Files.writeString(directory.resolve("secret"), "a secret for this test alone\n");
        Files.setPosixFilePermissions(secret, PosixFilePermissions.fromString("rw-------"));
    }

    private ProcessJob launch(Hosts hosts, int size, Consumer<Map<String, String>> change) {
        String address = hosts.address(0, "eth0");
        return ProcessJob.of(size, rank -> {
            Map<String, String> variables = new HashMap<>(Map.of(
                    "NCCL4J_RANK",
                    String.valueOf(rank),
                    "NCCL4J_SIZE",
                    "4",
                    "NCCL4J_LOCAL_RANK",
                    String.valueOf(rank % 2),
                    "NCCL4J_LOCAL_SIZE",
                    "2",
                    "NCCL4J_ADDR",
                    (address.contains(":") ? "[" + address + "]" : address) + ":29600",
                    "NCCL4J_SECRET_FILE",
                    secret.toString(),
                    "NCCL4J_NETWORK",
                    "socket",
                    "NCCL_SOCKET_IFNAME",
                    ""));
            change.accept(variables);
            return new RankProcess(hosts.enter(rank / 2), variables);
        });
    }

    @ParameterizedTest
    @CsvSource({"false,'',eth0", "false,data,data0", "true,'',eth0", "true,'^=eth0,lo',data0"})
    void ranksGetRightResultsOverTheInterfaceThatWasAskedFor(boolean ipv6, String names, String used) {
        try (Hosts hosts = new Hosts(2, ipv6);
                ProcessJob ranks = launch(hosts, 4, variables -> variables.put("NCCL_SOCKET_IFNAME", names))) {
            assertThat(ranks.agree("environment")).isEqualTo(MIXED);
            assertThat(ranks.agree("run 20")).isEqualTo("20");
            assertThat(hosts.run(1, "ss -Htn state established").lines())
                    .isNotEmpty()
                    .allMatch(connection -> connection.contains(hosts.address(1, used)));
            ranks.agree("finish");
        }
    }

    @ParameterizedTest
    @CsvSource({"NCCL4J_ADDR", "NCCL4J_SECRET_FILE"})
    void aMissingVariableIsNamed(String name) {
        try (Hosts hosts = new Hosts(1, false);
                ProcessJob ranks = launch(hosts, 1, variables -> variables.remove(name))) {
            assertThat(ranks.get(0).ask("environment").text()).contains("set " + name + " to");
        }
    }

    @Test
    void anInterfaceThatDoesNotExistIsNamedWithThoseThatDo() {
        try (Hosts hosts = new Hosts(1, false);
                ProcessJob ranks = launch(hosts, 1, variables -> variables.put("NCCL_SOCKET_IFNAME", "ib"))) {
            assertThat(ranks.get(0).ask("environment").text()).contains("NCCL_SOCKET_IFNAME=ib", "eth0", "data0");
        }
    }

    @Test
    void anErrorOnAnEdgeNamesItsRanksAndItsTransport() {
        try (Hosts hosts = new Hosts(2, false);
                ProcessJob ranks = launch(hosts, 4, _ -> {})) {
            ranks.agree("environment");
            hosts.resetDataConnections(1);
            assertThat(ranks.ask(RankProcess.WORK)).allSatisfy(reply -> {
                assertThat(reply.status()).isEqualTo("SYSTEM");
                // Both ends may see the reset before either hears from the other.
                assertThat(reply.text())
                        .containsPattern("rank (1 lost rank 2|2 lost rank 1) on the socket edge from rank 1 to rank 2");
            });
        }
    }

    @Test
    void ofTwoHalvesOnlyOneCarriesOnAndTheOtherLearnsOfItOnceTheNetworkIsBack() {
        try (Hosts hosts = new Hosts(2, false);
                ProcessJob ranks = launch(hosts, 4, _ -> {})) {
            ranks.agree("warm");
            ranks.agree("environment 4000");
            ranks.agree("run 5");
            hosts.drop(1);
            assertThat(ranks.ask(RankProcess.WORK))
                    .extracting(Reply::ranks)
                    .containsExactly(List.of(2, 3), List.of(2, 3), List.of(0, 1), List.of(0, 1));

            List<Reply> shrinks = ranks.ask("shrink");
            assertThat(RankProcess.agreed(shrinks.subList(0, 2))).isEqualTo("[0, 1] after 5");
            assertThat(shrinks.subList(2, 4))
                    .allMatch(reply -> reply.text().contains("may be alive and carrying on elsewhere"));

            hosts.mend(1);
            for (RankProcess cutOff : ranks.all().subList(2, 4)) {
                Reply reply = cutOff.ask("shrink");
                // TCP may take longer than one attempt to try again.
                for (int again = 0; again < 10 && reply.status().equals("TIMEOUT"); again++) {
                    reply = cutOff.ask("shrink");
                }
                assertThat(reply.text()).contains("was left out");
            }
            assertThat(RankProcess.agreed(RankProcess.askAll(ranks.all().subList(0, 2), "run 5")))
                    .isEqualTo("5");
        }
    }
}
