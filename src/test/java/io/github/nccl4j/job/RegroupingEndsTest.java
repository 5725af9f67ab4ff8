package io.github.nccl4j.job;

import static io.github.nccl4j.control.mesh.MeshRanks.each;
import static io.github.nccl4j.control.mesh.MeshRanks.failure;
import static io.github.nccl4j.control.mesh.MeshRanks.result;
import static io.github.nccl4j.control.mesh.MeshRanks.start;
import static io.github.nccl4j.control.mesh.MeshRanks.startEach;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.UniqueId;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Mode;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.process.ProcessJob;
import io.github.nccl4j.testing.process.RankProcess;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A split, shrink or grow that cannot finish ends long before its timeout, on every rank. */
class RegroupingEndsTest {
    private static final Config CONFIG =
            Config.builder().memory(MemoryKind.HOST).timeout(Duration.ofDays(1)).build();
    private static final Duration SETTLE = Duration.ofMillis(200);

    private final List<Communicator> opened = new CopyOnWriteArrayList<>();

    @AfterEach
    void closeAll() {
        opened.forEach(Communicator::close);
    }

    private List<Communicator> open(boolean inProcess) {
        UniqueId id = UniqueId.create();
        opened.addAll(
                inProcess
                        ? Communicator.initAll(2, CONFIG)
                        : each(List.of(0, 1), rank -> Communicator.init(id, rank, 2, CONFIG)));
        return List.copyOf(opened);
    }

    /** Starts a call that blocks, ends it in the named way, and checks that it is aborted. */
    private static void disturb(Communicator comm, String how, Runnable call) {
        FutureTask<Boolean> task = new FutureTask<>(call, true);
        Thread thread = Thread.ofPlatform().daemon().start(task);
        Eventually.await("the call to block", () -> thread.getState() == Thread.State.TIMED_WAITING);
        Eventually.pause(SETTLE);
        switch (how) {
            case "close" -> comm.close();
            case "abort" -> comm.abort();
            default -> thread.interrupt();
        }
        assertThat(failure(task).reason()).isEqualTo(Reason.ABORTED);
    }

    @ParameterizedTest
    @CsvSource({"close, true", "abort, false", "interrupt, true", "interrupt, false"})
    void aShrinkEndsAndTheOtherRankShrinksWithoutIt(String how, boolean inProcess) {
        List<Communicator> ranks = open(inProcess);
        disturb(ranks.get(0), how, ranks.get(0)::shrink);
        try (Communicator rest = result(start(ranks.get(1)::shrink))) {
            assertThat(rest.survival().orElseThrow().oldRanks()).containsExactly(1);
        }
    }

    @ParameterizedTest
    @CsvSource({"close, false", "abort, true", "interrupt, false"})
    void aSplitEndsAndTheOtherRankHears(String how, boolean inProcess) {
        List<Communicator> ranks = open(inProcess);
        disturb(ranks.get(0), how, () -> ranks.get(0).split(0, 0));
        assertThat(failure(start(() -> ranks.get(1).split(0, 0))).ranks()).containsExactly(0);
    }

    @ParameterizedTest
    @CsvSource({"close, true", "abort, false", "interrupt, false"})
    void aGrowEndsAndOldAndNewRanksHear(String how, boolean inProcess) {
        List<Communicator> ranks = open(inProcess);
        UniqueId id = ranks.get(1).idForGrow();
        Future<?> member = start(() -> ranks.get(1).grow(4));
        Future<?> newcomer = start(() -> Communicator.join(id, 2, 4, CONFIG));
        disturb(ranks.get(0), how, () -> ranks.get(0).grow(4));
        assertThat(failure(member).ranks()).containsExactly(0);
        assertThat(failure(newcomer).ranks()).containsExactly(0);
    }

    @Test
    void aNewRankOfAnotherModeIsRefusedByAllAndTheParentStaysUsable() {
        List<Communicator> ranks = open(false);
        UniqueId id = ranks.get(0).idForGrow();
        Config hybrid = CONFIG.toBuilder().mode(Mode.HYBRID).build();
        for (Future<?> call : startEach(
                List.of(0, 1, 2), rank -> rank < 2 ? ranks.get(rank).grow(3) : Communicator.join(id, 2, 3, hybrid))) {
            assertThat(failure(call)).hasMessageContaining("rank 0 has NATIVE but rank 2 has HYBRID");
        }
        assertThat(each(ranks, comm -> comm.allReduceByCopy(1L, ReduceOp.SUM))).containsOnly(2L);
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aMemberThatIsKilledBeforeItGrowsIsNamedToOldAndNewRanksWithinTwoSeconds(boolean othersGrow) {
        try (ProcessJob job = ProcessJob.onLoopback(3, Map.of("NCCL_SOCKET_IFNAME", "lo"))) {
            List<RankProcess> members = job.except(2);
            String first = job.get(0).ask("id").value();
            members.forEach(member -> member.tell("init " + first + " " + members.indexOf(member) + " 2 600000"));
            RankProcess.agreed(RankProcess.replies(members));
            job.get(2).ask("warm").value();
            job.get(2).tell("join " + job.get(0).ask("invite").value() + " 2 3 600000");
            if (othersGrow) {
                job.get(0).tell("grow 3 600000");
            }
            Eventually.pause(Duration.ofSeconds(1));
            long killed = System.nanoTime();
            job.get(1).process().destroyForcibly();
            assertThat(RankProcess.replies(othersGrow ? job.except(1) : List.of(job.get(2))))
                    .allSatisfy(reply -> {
                        assertThat(reply.ranks()).as("%s", reply).containsExactly(1);
                        assertThat(Duration.ofNanos(reply.nanoTime() - killed)).isLessThan(Duration.ofSeconds(2));
                    });
        }
    }
}
