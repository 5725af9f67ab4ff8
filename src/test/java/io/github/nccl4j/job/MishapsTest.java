package io.github.nccl4j.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.process.Leftovers;
import io.github.nccl4j.testing.process.ProcessJob;
import io.github.nccl4j.testing.process.RankProcess;
import io.github.nccl4j.testing.process.RankProcess.Reply;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What goes wrong in real jobs, one thing at a time, between processes and at the default timeout of ten minutes. */
class MishapsTest {
    private static final Map<String, String> MIXED = Map.of("NCCL4J_TRANSPORT", "shm,socket");

    @Test
    @Tag("slow")
    void aPauseOfTwentySecondsFailsNobody() {
        try (ProcessJob ranks = ProcessJob.onLoopback(3, MIXED)) {
            ranks.agree("environment");
            ranks.agree("run 5");
            ranks.get(1).signal("STOP");
            ranks.all().forEach(rank -> rank.tell("run 5"));
            Eventually.pause(Duration.ofSeconds(20));
            ranks.get(1).signal("CONT");
            assertThat(RankProcess.agreed(RankProcess.replies(ranks.all()))).isEqualTo("10");
            ranks.agree("finish");
        }
    }

    @Test
    void anExitInMidCollectiveEndsTheProcessAndFailsItsPeers() throws InterruptedException {
        try (ProcessJob ranks = ProcessJob.onLoopback(3, MIXED)) {
            ranks.agree("environment");
            ranks.get(1).tell("exit");
            assertThat(RankProcess.askAll(ranks.except(1), RankProcess.WORK)).allSatisfy(reply -> {
                assertThat(reply.ranks()).containsExactly(1);
                assertThat(reply.text())
                        .contains(
                                "rank 1 was lost",
                                "the shm edge from rank 0 to rank 1",
                                "the socket edge from rank 1 to rank 2");
            });
            assertThat(ranks.get(1).process().waitFor(30, TimeUnit.SECONDS)).isTrue();
            assertThat(ranks.get(1).process().exitValue()).isZero();
        }
    }

    @Tag("slow")
    @Test
    void aHeapThatIsFullBetweenCallsBlamesNoOtherRankAndLeavesItsRankAbleToShrink() {
        try (ProcessJob ranks = ProcessJob.onLoopback(3, MIXED, "-Xmx32m")) {
            ranks.agree("environment 20000");
            ranks.agree("run 5");
            Eventually.pause(Duration.ofSeconds(1));
            ranks.get(1).ask("fillHeap 3000").value();
            assertThat(ranks.ask("run 1"))
                    .allMatch(reply -> reply.isOk() || reply.ranks().equals(List.of(1)));
            ranks.get(2).close();
            assertThat(RankProcess.agreed(RankProcess.askAll(ranks.except(2), "shrink")))
                    .startsWith("[0, 1]");
            RankProcess.agreed(RankProcess.askAll(ranks.except(2), "run 3"));
        }
    }

    @Tag("slow")
    @Test
    void idsThatAreDroppedUnusedLeaveNothingButOneThatWasCopiedStaysJoinable(@TempDir Path scratch) {
        try (ProcessJob ranks =
                ProcessJob.onLoopback(1, Map.of("NCCL_SOCKET_IFNAME", "lo"), "-Djava.io.tmpdir=" + scratch)) {
            ranks.agree("warm");
            String copied = ranks.agree("id");
            ranks.agree("dropIds 20");
            ranks.agree("collect");
            Eventually.pause(Duration.ofSeconds(2));
            ranks.agree("init " + copied + " 0 1 20000");
            ranks.agree("close");
            assertThat(ranks.agree("leftovers")).isEqualTo("[]");
        }
    }

    @Tag("slow")
    @Test
    void aRankThatHasNoThreadForAGrowIsNamedToOldAndNewRanks() {
        assumeTrue(
                System.getProperty("user.name").equals("root"), "needs root, to become a user with no other threads");
        String user = String.valueOf(1_000_000 + ProcessHandle.current().pid());
        List<String> limited =
                List.of(("setpriv --clear-groups --inh-caps +dac_read_search --ambient-caps +dac_read_search --reuid "
                                + user + " --regid " + user + " prlimit --nproc=100")
                        .split(" "));
        Map<String, String> loopback = Map.of("NCCL_SOCKET_IFNAME", "lo");
        try (ProcessJob ranks = ProcessJob.of(3, rank -> new RankProcess(rank == 1 ? limited : List.of(), loopback))) {
            String id = ranks.get(0).ask("id").value();
            ranks.get(0).tell("init " + id + " 0 2 600000");
            ranks.get(1).tell("init " + id + " 1 2 600000");
            RankProcess.agreed(RankProcess.replies(ranks.except(2)));
            assertThat(Integer.parseInt(ranks.get(1).ask("useUpThreads").value()))
                    .isLessThan(100);
            ranks.get(2).tell("join " + ranks.get(0).ask("invite").value() + " 2 3 600000");
            Eventually.pause(Duration.ofSeconds(2));
            ranks.except(2).forEach(member -> member.tell("grow 3 600000"));
            assertThat(RankProcess.replies(ranks.all()))
                    .allSatisfy(reply -> assertThat(reply.text()).contains("raise the limit on threads"));
        }
    }

    @Test
    void ranksThatDisagreeAreShownBothSides() {
        Map<String, List<String>> sides = Map.of(
                "allGather 100 INT32 SUM", List.of("allGather", "allReduce"),
                "allReduce 200 INT32 SUM", List.of("200", "100"),
                "allReduce 100 FLOAT32 SUM", List.of("FLOAT32", "INT32"),
                "allReduce 100 INT32 MAX", List.of("MAX", "SUM"));
        try (ProcessJob ranks = ProcessJob.onLoopback(3, MIXED)) {
            sides.forEach((call, words) -> assertThat(withOddCall(ranks, call)).allSatisfy(reply -> {
                assertThat(reply.status()).isEqualTo("MISMATCH");
                assertThat(reply.ranks()).contains(1);
                assertThat(reply.text()).contains(words);
            }));

            List<Reply> replies = withOddCall(ranks, "refused 100 INT32 SUM");
            assertThat(replies.get(1).text()).contains("IllegalArgumentException", "recv holds 100");
            assertThat(List.of(replies.get(0), replies.get(2)))
                    .allSatisfy(reply -> assertThat(reply.text())
                            .contains("call #1 was refused on rank 1 but went ahead on rank", "recv holds 100"));
        }
    }

    private static List<Reply> withOddCall(ProcessJob ranks, String call) {
        ranks.agree("environment");
        ranks.get(1).tell("call " + call);
        ranks.except(1).forEach(rank -> rank.tell("call allReduce 100 INT32 SUM"));
        return RankProcess.replies(ranks.all());
    }

    @Test
    void sharedMemoryHasNoNameThatCouldOutliveAKill(@TempDir Path scratch) {
        try (ProcessJob ranks = ProcessJob.onLoopback(2, Map.of(), "-Djava.io.tmpdir=" + scratch)) {
            ranks.agree("environment");
            ranks.agree("run 3");
            String survivor = String.valueOf(ranks.get(0).process().pid());
            assertThat(Leftovers.sharedMappings(survivor))
                    .hasSize(4)
                    .allMatch(line -> line.matches(".* /memfd:nccl4j-\\w+ \\(deleted\\)"));

            ranks.get(1).close();
            assertThat(ranks.get(0).ask("run 1").ranks()).containsExactly(1);
            ranks.get(0).ask("close").value();
            assertThat(Leftovers.sharedMappings(survivor)).isEmpty();
            assertThat(Leftovers.descriptors(survivor))
                    .noneMatch(each -> Leftovers.target(each).contains("memfd"));
            assertThat(scratch).isEmptyDirectory();
        }
    }

    @Test
    void aPortThatIsTakenSuggestsNamingAnother() throws IOException {
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                ProcessJob ranks = ProcessJob.onLoopback(2, Map.of("NCCL4J_ADDR", ":" + taken.getLocalPort()))) {
            assertThat(ranks.get(0).ask("environment").text())
                    .contains("port " + taken.getLocalPort(), "NCCL4J_ADDR=:PORT");
        }
    }

    @Test
    @Tag("slow")
    void eightProcessesMakeProgressHoweverFewTheCores() {
        try (ProcessJob ranks = ProcessJob.onLoopback(8, MIXED)) {
            ranks.agree("environment");
            assertThat(ranks.agree("run 200")).isEqualTo("200");
            ranks.agree("finish");
        }
    }
}
