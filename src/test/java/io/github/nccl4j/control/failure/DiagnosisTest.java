package io.github.nccl4j.control.failure;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.control.failure.RankStatus.Liveness;
import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.control.mesh.MeshRanks;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.testing.Eventually;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Whom a timeout blames, with ranks as threads that are linked by real sockets. */
class DiagnosisTest {
    private static final Duration LIMIT = Duration.ofSeconds(5);

    @RegisterExtension
    final MeshRanks ranks = new MeshRanks();

    private List<Mesh> join(int size) {
        return ranks.join(MeshRanks.open(), size, MeshRanks.LONG);
    }

    private static void call(Mesh mesh, String operation, long count, int root) {
        mesh.member().record(operation, mesh.member().accept(), count, "INT32", root);
    }

    @Test
    void onlyTheRankThatIsFurthestBehindIsBlamedSinceTheNextMayBeWaitingForIt() {
        List<Mesh> meshes = join(4);
        int[] calls = {3, 2, 1, 3};
        meshes.forEach(mesh -> IntStream.range(0, calls[mesh.rank()]).forEach(_ -> call(mesh, "broadcast", 8, 0)));
        Failure failure = meshes.get(0).member().timeout("broadcast", 3, 1, LIMIT);
        assertThat(failure.ranks()).containsExactly(2);
        assertThat(failure.message())
                .containsPattern("rank 2 has not entered broadcast #2; its last was broadcast #1, [0-9.]+ s ago");
    }

    @Test
    void anEngineThatComparesNoHeadersLearnsOfAMismatchFromTheRecorders() {
        List<Mesh> meshes = join(7);
        meshes.forEach(mesh -> call(mesh, "allReduce", 8, mesh.rank()));
        meshes.forEach(mesh -> call(mesh, "reduce", 1024, mesh.rank() == 5 ? 1 : 0));
        Failure failure = meshes.get(5).member().stall("reduce", LIMIT, "");
        assertThat(failure.reason()).isEqualTo(Reason.TIMEOUT);
        assertThat(failure.ranks()).containsExactly(5);
        assertThat(failure.message())
                .contains(
                        "rank 5 made reduce #2 (1,024 INT32, root 1) where 6 ranks made reduce #2 (1,024 INT32, root 0)");
    }

    @Test
    void ofTwoEqualSidesNeitherIsTakenToBeRight() {
        List<Mesh> meshes = join(2);
        meshes.forEach(mesh -> call(mesh, "allReduce", 8 + mesh.rank(), 0));
        assertThat(meshes.get(0).member().stall("allReduce", LIMIT, "").ranks()).containsExactly(0, 1);
    }

    @Test
    void aSendThatTimesOutBlamesItsPeerAndSaysWhatThatIsDoing() {
        List<Mesh> meshes = join(3);
        call(meshes.get(0), "allReduce", 8, 0);
        meshes.get(2).member().record("send", 0, 8, "INT32", 0);
        Failure failure = meshes.get(0).member().timeout("send", 0, 2, LIMIT);
        assertThat(failure.ranks()).containsExactly(2);
        assertThat(failure.message()).contains("its last was send to rank 0", "must make the matching call", "Group");
    }

    @Test
    void aRecvFromARankThatHasClosedSaysSo() {
        List<Mesh> meshes = join(3);
        meshes.get(1).close();
        assertThat(meshes.get(0).member().timeout("recv", 0, 1, LIMIT).message())
                .contains("rank 1 has left without making the matching call");
    }

    @Test
    void aTimeoutThatAnotherLayerWordsGetsTheDiagnosisToo() {
        List<Mesh> meshes = join(3);
        MeshRanks.pick(meshes, 0, 1).forEach(mesh -> call(mesh, "allGather", 8, 0));
        meshes.get(0).member().latch(Failure.of(Reason.TIMEOUT, 1, "the edge did not drain"));
        assertThat(MeshRanks.failure(meshes.get(1)))
                .hasMessageStartingWith(
                        "the edge did not drain. Of the whole job, rank 2 has not entered allGather #1");
    }

    @Test
    void aRankThatOnlyItsEngineConnectsBlamesNobodyAndSaysWhatItCannotKnow() {
        Member member = Job.alone(1, 4);
        member.record("allGather", member.accept(), 8, "INT32", 0);
        Failure failure = member.stall("allGather", LIMIT, "");
        member.detach();
        assertThat(failure.ranks()).isEmpty();
        assertThat(failure.message()).contains("its last was allGather #1", "cannot be known here");
    }

    @Test
    void aRankThatIsACallBehindInARunningJobIsNoFinding() {
        assertThat(new Diagnosis(new Survey(List.of(at(0, 8, 0), at(1, 7, 20)))).all())
                .isEmpty();
        assertThat(new Diagnosis(new Survey(List.of(at(0, 8, 0), at(1, 7, 31_400)))).all())
                .map(Finding::text)
                .containsExactly(
                        "rank 1 has not entered allReduce #8; its last was allReduce #7, 31 s ago (process 9 on endpoint)");
    }

    private static RankStatus at(int rank, long call, long ageMillis) {
        List<RecordedCall> last = List.of(new RecordedCall("allReduce", call, 8, "INT32", 0, ageMillis));
        return RankStatus.of(
                new RankSnapshot(new RankProgress(rank, call, call, 0), 0, "endpoint", 9, 0, 0, last), Liveness.ALIVE);
    }

    @Test
    @Tag("slow")
    void among256RanksEachBeatsToTwoAndAnyOneFindsWhoIsSilent() {
        List<Mesh> meshes = join(256);
        meshes.forEach(mesh -> call(mesh, "allReduce", 8, 0));
        Map<Mesh, Long> before = meshes.stream().collect(Collectors.toMap(mesh -> mesh, DiagnosisTest::bytesSent));
        long start = System.nanoTime();
        meshes.forEach(mesh -> mesh.member().publish("ring", -1));
        Eventually.await(
                "all to beat",
                MeshRanks.LONG,
                () -> meshes.stream().allMatch(mesh -> bytesSent(mesh) > before.get(mesh)));
        long most = meshes.stream()
                .mapToLong(mesh -> bytesSent(mesh) - before.get(mesh))
                .max()
                .orElseThrow();
        long seconds = Duration.ofNanos(System.nanoTime() - start).toSeconds();
        assertThat(most).isLessThanOrEqualTo(seconds * 2 * 220);

        // The rank does nothing while this thread holds its lock.
        MeshRanks.loop(meshes.get(77))
                .run(() -> Eventually.await("the others to answer", MeshRanks.LONG, () -> {
                    Failure failure = meshes.get(0).member().timeout("allReduce", 1, 255, LIMIT);
                    return failure.ranks().equals(List.of(77))
                            && failure.message().contains("after entering allReduce #1");
                }));
    }

    private static long bytesSent(Mesh mesh) {
        return MeshRanks.bytesSent(mesh);
    }
}
