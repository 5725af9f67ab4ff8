package io.github.nccl4j.control.mesh;

import static io.github.nccl4j.control.mesh.MeshRanks.LONG;
import static io.github.nccl4j.control.mesh.MeshRanks.assertWhole;
import static io.github.nccl4j.control.mesh.MeshRanks.each;
import static io.github.nccl4j.control.mesh.MeshRanks.failure;
import static io.github.nccl4j.control.mesh.MeshRanks.fixed;
import static io.github.nccl4j.control.mesh.MeshRanks.freePort;
import static io.github.nccl4j.control.mesh.MeshRanks.pick;
import static io.github.nccl4j.control.mesh.MeshRanks.result;
import static io.github.nccl4j.control.mesh.MeshRanks.start;
import static io.github.nccl4j.control.mesh.MeshRanks.startEach;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.control.bootstrap.Rendezvous;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.regroup.RegroupRules;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.wire.EventLoop;
import io.github.nccl4j.wire.Secret;
import io.github.nccl4j.wire.SharedPort;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class NetworkMeshTest extends MeshContract {
    private final Secret secret = Secret.fresh();

    @Override
    List<Mesh> create(int size, Duration timeout) {
        return ranks.join(MeshRanks.open(), size, timeout);
    }

    /** Closes the rank's sockets without a word, as the death of its process would. */
    private static void crash(Mesh mesh) {
        MeshRanks.loop(mesh).close();
    }

    @Test
    void anErrorOnTheControlThreadFailsTheJobInThatRanksNameAndAllCanShrink() {
        List<Mesh> meshes = create(3);
        EventLoop loop = MeshRanks.loop(meshes.get(1));
        loop.run(() -> loop.after(Duration.ZERO, () -> {
            throw new StackOverflowError("too deep");
        }));
        for (Mesh mesh : meshes) {
            assertThat(failure(mesh)).hasMessageContainingAll("the control thread failed on rank 1", "too deep");
            assertThat(failure(mesh).ranks()).containsExactly(1);
        }
        shrink(meshes, Set.of(), LONG);
    }

    @Test
    void aMemberThatDiesBeforeItReachesTheRendezvousEndsAGrowForOldAndNewRanks() {
        List<Mesh> meshes = create(3);
        Rendezvous invitation = MeshRanks.open();
        Future<Mesh> newcomer = ranks.arrive(invitation, 3, 4, Duration.ofDays(1));
        meshes.forEach(mesh -> mesh.setTimeout(Duration.ofDays(1)));
        List<Future<Mesh>> members = startEach(pick(meshes, 0, 1), mesh -> mesh.grow(invitation, 4));
        meshes.get(2).allGather(RegroupRules.growRequest(secret, null, 4));
        Eventually.pause(BRIEF);
        crash(meshes.get(2));
        for (Future<Mesh> call : List.of(members.get(0), members.get(1), newcomer)) {
            assertThat(failure(call)).hasMessageContaining("rank 2 was lost");
            assertThat(failure(call).ranks()).containsExactly(2);
        }
    }

    @Test
    void aRankThatLeavesHalfwayThroughASplitIsNoticedThoughItsPortStaysOpen() {
        List<Mesh> meshes = create(2, Duration.ofDays(1));
        each(meshes, mesh -> ranks.keep(mesh.split(0, 0).orElseThrow()));
        Future<Mesh> child = start(() -> ranks.keep(meshes.get(0).split(0, 0).orElseThrow()));
        meshes.get(1).allGather(RegroupRules.splitRequest(0, 0));
        meshes.get(1).close();
        assertThat(failure(result(child))).hasMessageContaining("it left while the communicator was made");
    }

    @Test
    void hearingFromARankBringsItsNewsAndTellsWhetherItIsGone() {
        List<Mesh> meshes = create(12);
        Member asker = meshes.get(0).member();
        assertThat(asker.hearFrom(5)).isFalse();
        meshes.get(6).close();
        assertThat(asker.hearFrom(6)).isTrue();
        asker.check();

        meshes.get(5).member().latch(Failure.of(Reason.ABORTED, 3, "news of rank 3"));
        asker.hearFrom(5);
        assertThatThrownBy(asker::checkLatch).hasMessage("news of rank 3");
    }

    @Test
    void aRankThatFailsWhileTheMeshIsMadeIsNotTakenForDeadByALateNeighbour() {
        List<SharedPort> endpoints = endpoints(3);
        endpoints.get(2).release();
        Future<?> early = discover(endpoints, 1, LONG);
        Eventually.pause(Duration.ofMillis(100));
        assertThat(failure(discover(endpoints, 0, LONG)).ranks()).containsExactly(2);
        assertThat(failure(early).ranks()).containsExactly(2);
    }

    @Test
    @Tag("slow")
    void aRankThatFallsSilentWhileTheMeshIsMadeIsBlamedEvenByThoseWhoLackItsAddress() {
        List<SharedPort> endpoints = endpoints(8);
        List<Future<Mesh>> joins = IntStream.range(0, 7)
                .mapToObj(rank -> discover(endpoints, rank, Duration.ofSeconds(rank == 4 ? 2 : 3)))
                .toList();
        List<List<Integer>> blamed =
                joins.stream().map(join -> failure(join).ranks()).toList();
        endpoints.get(7).release();
        assertThat(blamed).containsOnly(List.of(7));
    }

    private static List<SharedPort> endpoints(int size) {
        return Stream.generate(() -> new SharedPort(MeshRanks.LOOPBACK))
                .limit(size)
                .toList();
    }

    /** Does what a rank does once the rendezvous has welcomed it. */
    private Future<Mesh> discover(List<SharedPort> endpoints, int rank, Duration timeout) {
        RankIdentity identity = new RankIdentity(new UUID(0, 1), secret, rank, endpoints.size());
        return start(() -> NetworkMesh.on(endpoints.get(rank), identity, timeout)
                .discover(endpoints.get(identity.ahead(1)).address()));
    }

    @Test
    void ranksThatStayHearOfEachOthersLossAfterAllBetweenThemHaveClosed() {
        List<Mesh> meshes = create(12);
        meshes.stream().filter(mesh -> mesh.rank() % 6 != 0).forEach(Mesh::close);
        long sent = ((NetworkMesh) meshes.get(0)).bytesSent();
        assertThat(sent).as("ranks 0 and 6 are no neighbours").isZero();
        Eventually.await("a link between them", LONG, () -> ((NetworkMesh) meshes.get(0)).bytesSent() > 0);
        Eventually.pause(Duration.ofMillis(500));
        meshes.get(0).member().check();
        crash(meshes.get(6));
        assertThat(failure(meshes.get(0))).hasMessageContaining("rank 6 was lost");
    }

    @Test
    @Tag("slow")
    void aLeaderThatFallsSilentIsReplacedAndLearnsThatItWasLeftOut() {
        List<Mesh> meshes = create(4);
        Future<?> first = start(() -> meshes.get(0).shrink(Set.of(), Duration.ofSeconds(1)));
        Eventually.pause(Duration.ofMillis(300));
        // The rank does nothing while this thread holds its lock.
        MeshRanks.loop(meshes.get(0)).run(() -> shrink(pick(meshes, 1, 2, 3), Set.of(), SHORT));
        assertThat(failure(first)).hasMessageMatching(".*(was left out|may be alive).*");
        assertThat(failure(start(() -> meshes.get(0).shrink(Set.of(), LONG)))).hasMessageContaining("was left out");
    }

    @Test
    void aRankThatHeardNothingOfAShrinkLearnsOfItFromAMeshThatIsClosed() {
        List<Mesh> meshes = create(12);
        meshes.stream().filter(mesh -> mesh.rank() % 6 != 0).forEach(NetworkMeshTest::crash);
        shrink(pick(meshes, 0), Set.of(6), LONG);
        meshes.get(0).close();
        assertThat(failure(meshes.get(6))).hasMessageContaining("was lost");
        assertThat(failure(start(() -> meshes.get(6).shrink(Set.of(), LONG))))
                .hasMessageContaining("rank 6 was left out");
    }

    @Test
    void survivorsAgreeWheneverOtherRanksDieDuringTheShrink() {
        Random random = new Random(20);
        for (int round = 0; round < 25; round++) {
            List<Mesh> meshes = create(6);
            List<Mesh> shuffled = new ArrayList<>(meshes);
            Collections.shuffle(shuffled.subList(round % 2, 6), random); // every other round the first leader dies
            List<Mesh> victims = shuffled.subList(0, 2);
            List<Mesh> survivors =
                    meshes.stream().filter(mesh -> !victims.contains(mesh)).toList();
            List<Future<Mesh.Shrunk>> calls = startEach(survivors, mesh -> ranks.keep(mesh.shrink(Set.of(), LONG)));
            List<Thread> doomed =
                    victims.stream().map(this::shrinkUntilInterrupted).toList();
            for (Mesh victim : victims) {
                LockSupport.parkNanos(random.nextInt(1 << random.nextInt(16, 25)));
                crash(victim);
            }
            List<Mesh.Shrunk> results = calls.stream().map(MeshRanks::result).toList();
            List<Integer> agreed = results.getFirst().oldRanks();
            assertThat(results).map(Mesh.Shrunk::oldRanks).containsOnly(agreed);
            assertThat(agreed).containsAll(survivors.stream().map(Mesh::rank).toList());
            List<Mesh> next = results.stream().map(Mesh.Shrunk::mesh).toList();
            if (agreed.size() > survivors.size()) {
                next.forEach(mesh -> assertThat(failure(mesh)).hasMessageContaining("was lost"));
                shrink(next, Set.of(), LONG).forEach(shrunk -> shrunk.mesh().close());
            } else {
                assertWhole(next);
            }
            doomed.forEach(Thread::interrupt);
            Eventually.await(
                    "the dead ranks' threads", LONG, () -> doomed.stream().noneMatch(Thread::isAlive));
            Stream.concat(next.stream(), meshes.stream()).forEach(Mesh::close);
        }
    }

    private Thread shrinkUntilInterrupted(Mesh mesh) {
        return Thread.ofPlatform().daemon().start(new FutureTask<>(() -> ranks.keep(mesh.shrink(Set.of(), LONG))));
    }

    @Test
    void settingUp256RanksCostsEachNoMoreThanInProportion() {
        Cost small = costOf(32);
        Cost large = costOf(256);
        assertThat(large.threadsPerRank()).isEqualTo(1);
        assertThat(large.socketsPerRank())
                .as("a port, and two links for each stride")
                .isLessThanOrEqualTo(1 + 2 * 8);
        assertThat(large.mostBytesSent()).isPositive().isLessThanOrEqualTo(8 * small.mostBytesSent());
    }

    private record Cost(double threadsPerRank, double socketsPerRank, long mostBytesSent) {}

    private Cost costOf(int size) {
        long threads = MeshRanks.threads();
        Set<String> sockets = MeshRanks.sockets();
        List<Mesh> meshes = ranks.join(fixed(freePort(), "scale"), size, LONG);
        Cost cost = new Cost(
                (MeshRanks.threads() - threads) / (double) size,
                MeshRanks.sockets().stream()
                                .filter(socket -> !sockets.contains(socket))
                                .count()
                        / (double) size,
                meshes.stream()
                        .mapToLong(mesh -> ((NetworkMesh) mesh).bytesSent())
                        .max()
                        .orElseThrow());
        assertWhole(meshes);
        meshes.forEach(Mesh::close);
        return cost;
    }
}
