package io.github.nccl4j.job;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.github.nccl4j.cli.Main;
import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.cli.command.Command;
import io.github.nccl4j.cli.status.StatusCommand;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.process.ChildProcess;
import io.github.nccl4j.testing.process.ProcessJob;
import io.github.nccl4j.testing.process.RankProcess;
import io.github.nccl4j.testing.process.RankProcess.Reply;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code nccl4j status} and the timeout's message, on jobs of real processes. Only the test's own are ever asked. */
class StatusTest {
    private static final int SIZE = 4;
    private static final String SUM = "call allReduce 100 INT32 SUM";

    /** Stands in for {@code /proc}, with links to the processes that the test has started. */
    @TempDir
    Path processes;

    @TempDir
    Path scratch;

    private ProcessJob job(int size, Map<String, String> variables) {
        ProcessJob ranks = ProcessJob.onLoopback(size, variables, "-Djava.io.tmpdir=" + scratch);
        for (RankProcess rank : ranks.all()) {
            try {
                Files.createSymbolicLink(processes.resolve(pid(rank)), Path.of("/proc", pid(rank)));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        return ranks;
    }

    /** Returns a job that has made three calls, and whose heartbeats have told of them. */
    private ProcessJob runningJob(int timeoutMillis) {
        ProcessJob ranks = job(SIZE, Map.of());
        try {
            ranks.agree("warm");
            ranks.agree("environment " + timeoutMillis);
            ranks.agree("run 3");
            Eventually.pause(Duration.ofMillis(2500));
            return ranks;
        } catch (RuntimeException | AssertionError e) {
            ranks.close();
            throw e;
        }
    }

    private static String pid(RankProcess rank) {
        return Long.toString(rank.process().pid());
    }

    private String status(String... words) {
        Command command = StatusCommand.command(processes);
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        command.action().accept(Arguments.parse(command, List.of(words)), new PrintStream(out, true, UTF_8));
        return out.toString(UTF_8);
    }

    private JsonNode json(String... words) {
        try {
            return new ObjectMapper().readTree(status(words));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** On a busy machine a live rank can miss one question, so this asks until the answer passes. */
    private static void soon(Runnable check) {
        long start = System.nanoTime();
        while (true) {
            try {
                check.run();
                return;
            } catch (AssertionError | Nccl4jException e) {
                if (System.nanoTime() - start > Duration.ofSeconds(30).toNanos()) {
                    throw e;
                }
                Eventually.pause(Duration.ofMillis(100));
            }
        }
    }

    private void assertStatus(RankProcess asked, Consumer<JsonNode> communicator) {
        soon(() -> communicator.accept(json("--json", "--pid", pid(asked)).at("/communicators/0")));
    }

    private static List<String> states(JsonNode communicator) {
        return communicator.get("ranks").findValuesAsText("state");
    }

    private static void assertFinding(JsonNode communicator, String kind, int rank, String text) {
        JsonNode first = communicator.at("/findings/0");
        assertThat(first.path("kind").asText()).as("%s", communicator).isEqualTo(kind);
        assertThat(first.get("ranks")).map(JsonNode::asInt).containsExactly(rank);
        assertThat(first.get("message").asText()).containsPattern(text);
    }

    private static void assertAllBlame(List<Reply> replies, String reason, int rank, String text) {
        assertThat(replies).allSatisfy(reply -> {
            assertThat(reply.status()).as("%s", reply).isEqualTo(reason);
            assertThat(reply.ranks()).containsExactly(rank);
            assertThat(reply.text()).containsPattern(text);
        });
    }

    @Test
    @Tag("slow")
    void aKilledRankIsNamedByTheErrorAndThenByAnyRankOfTheFailedJob() {
        try (ProcessJob ranks = runningJob(60_000)) {
            ranks.get(2).close();
            assertAllBlame(RankProcess.askAll(ranks.except(2), SUM), "ABORTED", 2, "rank 2 was lost");
            for (RankProcess survivor : ranks.except(2)) {
                assertStatus(survivor, communicator -> {
                    assertThat(states(communicator)).containsExactly("alive", "alive", "dead", "alive");
                    assertFinding(communicator, "dead", 2, "rank 2 is dead; .* after entering allReduce #3");
                    assertThat(communicator.at("/ranks/2/pid").asText()).isEqualTo(pid(ranks.get(2)));
                    assertThat(communicator.at("/failure/reason").asText()).isEqualTo("ABORTED");
                });
            }
            ranks.get(3).ask("close").value();
            assertStatus(
                    ranks.get(0),
                    communicator ->
                            assertThat(states(communicator)).containsExactly("alive", "alive", "dead", "closed"));
            assertThat(RankProcess.agreed(RankProcess.askAll(ranks.except(2), "close")))
                    .isEqualTo("[]");
            assertThat(RankProcess.agreed(RankProcess.askAll(ranks.except(2), "leftovers")))
                    .isEqualTo("[]");
            assertThatThrownBy(this::status).hasMessageContaining("no running job was found");
        }
    }

    @Test
    @Tag("slow")
    void aStoppedRankIsNamedByStatusWhichFailsNobodyAndThenByTheTimeout() {
        try (ProcessJob ranks = runningJob(4000)) {
            String diagnosis =
                    "rank 1 does not answer; it was last heard from [0-9.]+ s ago, after entering allReduce #3"
                            + " \\(process " + pid(ranks.get(1));
            ranks.get(1).signal("STOP");
            assertStatus(ranks.get(0), communicator -> {
                assertThat(states(communicator)).containsExactly("alive", "unresponsive", "alive", "alive");
                assertFinding(communicator, "unresponsive", 1, diagnosis);
                assertThat(communicator.get("failure").isNull()).isTrue();
            });
            soon(() -> assertThat(status("--wait", "1"))
                    .containsPattern(diagnosis)
                    .contains("process " + pid(ranks.get(1)) + " does not answer"));
            assertAllBlame(RankProcess.askAll(ranks.except(1), SUM), "TIMEOUT", 1, diagnosis);
        }
    }

    @Test
    @Tag("slow")
    void aLaggingRankIsNamedWithTheOperationThatItHasNotEntered() {
        try (ProcessJob ranks = runningJob(4000)) {
            String diagnosis = "rank 3 has not entered allReduce #4; its last was allReduce #3, [0-9.]+ s ago";
            ranks.except(3).forEach(rank -> rank.tell(SUM));
            assertStatus(ranks.get(3), communicator -> {
                assertThat(states(communicator)).containsOnly("alive");
                assertFinding(communicator, "behind", 3, diagnosis);
                assertThat(communicator.findValuesAsText("behind")).containsExactly("0", "0", "0", "1");
                assertThat(communicator.findValuesAsText("done")).containsOnly("3");
                assertThat(communicator.at("/ranks/3/operations/2/ageMillis").asLong())
                        .isGreaterThan(2000);
                assertThat(communicator.at("/ranks/0/hostBytes").asLong()).isPositive();
            });
            assertAllBlame(RankProcess.replies(ranks.except(3)), "TIMEOUT", 3, diagnosis);
            soon(() -> assertThat(
                            tool(Map.of(), "--history", "-p", pid(ranks.get(0))).output())
                    .contains("4 ranks, engine ring, failed", "TIMEOUT: ", "    allReduce #1 (")
                    .containsPattern("! " + diagnosis)
                    .containsPattern("0 +alive +\\S+ +" + pid(ranks.get(0))
                            + " +4 +3 +0 +allReduce #4 \\(100 INT32\\) +[0-9.]+ s ago +[0-9.]+ .iB +-"));
        }
    }

    @Test
    @Tag("slow")
    void aMismatchedRankIsToldFromThoseThatAgree() {
        try (ProcessJob ranks = runningJob(60_000)) {
            String diagnosis =
                    "rank 2 made allGather #4 \\(100 INT32\\) where ranks 0, 1, 3 made allReduce #4 \\(100 INT32\\)";
            ranks.except(2).forEach(rank -> rank.tell(SUM));
            assertStatus(ranks.get(0), communicator -> assertFinding(communicator, "behind", 2, "allReduce #4"));
            ranks.get(2).tell("call allGather 100 INT32 SUM");
            assertThat(RankProcess.replies(ranks.all())).allSatisfy(reply -> {
                assertThat(reply.status()).isEqualTo("MISMATCH");
                assertThat(reply.ranks()).contains(2);
                assertThat(reply.text()).containsPattern(diagnosis);
            });
            assertStatus(ranks.get(0), communicator -> assertFinding(communicator, "mismatched", 2, diagnosis));
        }
    }

    @Test
    @Tag("slow")
    void aRecvThatNobodyAnswersBlamesItsPeer() {
        try (ProcessJob ranks = runningJob(4000)) {
            assertAllBlame(
                    List.of(ranks.get(0).ask("recv 2")),
                    "TIMEOUT",
                    2,
                    "its last was allReduce #3, .* must make the matching call");
            soon(() -> assertThat(status()).contains("recv from rank 2 (100 INT32)"));
        }
    }

    @Test
    void jobsThatShareAHostAreAllFoundAndOneRankTellsOfCommunicatorsThatItIsNotIn() {
        try (ProcessJob first = job(3, Map.of());
                ProcessJob second = job(1, Map.of());
                ProcessJob hidden = job(1, Map.of("NCCL4J_STATUS", "off"))) {
            List.of(hidden, second, first).forEach(ranks -> ranks.agree("environment"));
            first.get(0).tell("split 0");
            first.except(0).forEach(rank -> rank.tell("split 1"));
            RankProcess.agreed(RankProcess.replies(first.all()));
            soon(() -> {
                JsonNode all = json("--json");
                assertThat(all.get("version").asInt()).isEqualTo(1);
                assertThat(all.findValuesAsText("size")).containsExactlyInAnyOrder("3", "1", "2", "1");
                assertThat(all.findValuesAsText("firstHand")).containsOnly("true");
                assertThat(all.findValuesAsText("state")).hasSize(7).containsOnly("alive");
                assertThat(all.findValues("findings")).allMatch(JsonNode::isEmpty);
            });
            soon(() -> {
                JsonNode one = json("--json", "--pid", pid(first.get(0)));
                assertThat(one.findValuesAsText("size")).containsExactly("3", "1", "2");
                assertThat(one.at("/communicators/2").findValuesAsText("pid"))
                        .containsExactly(pid(first.get(1)), pid(first.get(2)));
            });
            assertThatThrownBy(() -> status("--pid", pid(hidden.get(0)))).hasMessageContaining("shows no status port");
        }
    }

    @Test
    void aPortAtAnAddressAnswersOnlyThoseWhoHaveTheKey(@TempDir Path keys) throws IOException {
        String address;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            address = "127.0.0.1:" + free.getLocalPort();
        }
        String right = key(keys, "right");
        try (ProcessJob ranks = job(2, Map.of("NCCL4J_STATUS", address, "NCCL4J_SECRET_FILE", right))) {
            ranks.agree("environment");
            soon(() -> assertThat(status()).contains("2 ranks, engine ring, running"));
            soon(() -> assertThat(tool(Map.of("NCCL4J_SECRET_FILE", right), "--addr", address)
                            .output())
                    .contains("2 ranks, engine ring, running"));
            ChildProcess.Outcome refused = tool(Map.of("NCCL4J_SECRET_FILE", key(keys, "wrong")), "--addr", address);
            assertThat(refused.status()).isEqualTo(1);
            assertThat(refused.output()).contains("has another secret").hasLineCount(1);
            assertThat(ranks.all()).flatMap(RankProcess::otherOutput).isEmpty();
        }
    }

    private static String key(Path directory, String name) throws IOException {
        Path file = Files.writeString(directory.resolve(name), name.repeat(8));
        return Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"))
                .toString();
    }

    /** Runs the tool as a user would. The words must name whom to ask. */
    private static ChildProcess.Outcome tool(Map<String, String> environment, String... words) {
        List<String> command = ChildProcess.command(List.of(), Main.class.getName(), "status");
        command.addAll(List.of(words));
        return ChildProcess.run(environment, command);
    }

    @Test
    void aBadCommandLineOrSettingGetsTheFix() {
        assertThatThrownBy(() -> status("--pid", "12")).hasMessageContaining("there is no process 12 here");
        assertThatThrownBy(() -> status("--addr", "localhost")).hasMessageContaining("give HOST:PORT");
        assertThatThrownBy(() -> status("--pid", "1", "--addr", "x")).hasMessageContaining("give one of them");
        try (ProcessJob ranks = job(1, Map.of("NCCL4J_STATUS", "yes"))) {
            assertThat(ranks.get(0).ask("environment").text())
                    .contains("NCCL4J_STATUS is \"yes\", but must be on, off, HOST:PORT");
        }
    }

    @Test
    void theLogTellsOfACommunicatorsLifeAndOfAMisspeltVariable(@TempDir Path directory) throws IOException {
        Path logging = Files.writeString(directory.resolve("logging.properties"), """
                handlers = java.util.logging.ConsoleHandler
                java.util.logging.ConsoleHandler.level = FINE
                io.github.nccl4j.level = FINE
                """);
        try (ProcessJob ranks = ProcessJob.onLoopback(
                2, Map.of("NCCL4J_TRANSPROT", "socket"), "-Djava.util.logging.config.file=" + logging)) {
            ranks.agree("environment");
            ranks.agree("run 2");
            ranks.get(1).ask("close").value();
            ranks.get(0).ask("run 1");
            ranks.get(0).ask("close").value();
            assertThat(String.join("\n", ranks.get(0).otherOutput()))
                    .containsOnlyOnce(
                            "no variable NCCL4J_TRANSPROT, so it has no effect; the nearest name is NCCL4J_TRANSPORT")
                    .containsSubsequence(
                            "rank 0 of 2 is joining at", "has started: ", "has closed after 3 collective calls")
                    .contains("has failed with ABORTED: rank 1 closed");
        }
    }
}
