package io.github.nccl4j.control.mesh;

import static io.github.nccl4j.control.mesh.MeshRanks.LONG;
import static io.github.nccl4j.control.mesh.MeshRanks.assertWhole;
import static io.github.nccl4j.control.mesh.MeshRanks.each;
import static io.github.nccl4j.control.mesh.MeshRanks.failure;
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
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.testing.Eventually;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What every kind of mesh does. */
abstract class MeshContract {
    static final Duration BRIEF = Duration.ofMillis(300);

    /** A timeout that is to pass, but that must also be enough to make a mesh on a busy machine. */
    static final Duration SHORT = Duration.ofSeconds(3);

    @RegisterExtension
    final MeshRanks ranks = new MeshRanks();

    abstract List<Mesh> create(int size, Duration timeout);

    List<Mesh> create(int size) {
        return create(size, LONG);
    }

    List<Mesh.Shrunk> shrink(List<Mesh> survivors, Set<Integer> exclude, Duration patience) {
        List<Mesh.Shrunk> results = each(survivors, mesh -> ranks.keep(mesh.shrink(exclude, patience)));
        assertThat(results)
                .map(Mesh.Shrunk::oldRanks)
                .containsOnly(survivors.stream().map(Mesh::rank).toList());
        assertWhole(results.stream().map(Mesh.Shrunk::mesh).toList());
        return results;
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 7, 13})
    void gathersBlocksOfAnyLengthManyTimesOver(int size) {
        each(create(size), mesh -> {
            for (int round = 0; round < 20; round++) {
                List<byte[]> blocks = mesh.allGather(block(mesh.rank(), round, mesh.rank() * round));
                assertThat(blocks).hasSize(size);
                for (int rank = 0; rank < size; rank++) {
                    assertThat(blocks.get(rank)).isEqualTo(block(rank, round, rank * round));
                }
            }
            return mesh;
        });
    }

    private static byte[] block(int rank, int round, int length) {
        byte[] block = new byte[length];
        new Random(1000L * rank + round).nextBytes(block);
        return block;
    }

    @Test
    void theLargestBlocksArriveEvenIfTheirSenderClosesAtOnce() {
        List<List<byte[]>> gathered = each(create(6), mesh -> {
            try (mesh) {
                return mesh.allGather(block(mesh.rank(), 0, Mesh.MAX_GATHER_BYTES));
            }
        });
        for (int rank = 0; rank < 6; rank++) {
            byte[] expected = block(rank, 0, Mesh.MAX_GATHER_BYTES);
            for (List<byte[]> blocks : gathered) {
                assertThat(Arrays.equals(blocks.get(rank), expected)).isTrue();
            }
        }
    }

    @Test
    void aBlockThatIsTooLargeFailsEveryRank() {
        for (Future<?> call :
                startEach(create(3), mesh -> mesh.allGather(new byte[Mesh.MAX_GATHER_BYTES + mesh.rank() / 2]))) {
            assertThat(failure(call)).hasMessageContaining("rank 2 gave 1,048,577 bytes");
        }
    }

    private static SocketChannel await(DataPort.PendingSocket pending) {
        AtomicReference<SocketChannel> socket = new AtomicReference<>();
        Eventually.await("the connection", LONG, () -> {
            socket.set(pending.poll());
            return socket.get() != null;
        });
        return socket.get();
    }

    @Test
    void dataConnectionsPairUpByPeerAndPurposeInEitherOrder() throws IOException {
        List<Mesh> meshes = create(3);
        Future<SocketChannel> early = start(() -> await(meshes.get(2).dataPort().accept(1, "a")));
        List<SocketChannel> callers = List.of(
                await(meshes.get(0).dataPort().connect(2, "a")),
                await(meshes.get(0).dataPort().connect(2, "b")),
                await(meshes.get(1).dataPort().connect(2, "a")));
        for (int i = 0; i < callers.size(); i++) {
            try (SocketChannel caller = callers.get(i)) {
                assertThat(caller.isBlocking()).isTrue();
                caller.write(ByteBuffer.wrap(new byte[] {(byte) i}));
            }
        }
        SocketChannel second = await(meshes.get(2).dataPort().accept(0, "b"));
        List<SocketChannel> accepted = List.of(await(meshes.get(2).dataPort().accept(0, "a")), second, result(early));
        meshes.forEach(Mesh::close);
        for (int i = 0; i < accepted.size(); i++) {
            try (InputStream in = Channels.newInputStream(accepted.get(i))) {
                assertThat(in.readAllBytes()).containsExactly(i);
            }
        }
    }

    @Test
    void aConnectionThatNobodyAcceptsIsClosedWithTheMesh() throws IOException {
        List<Mesh> meshes = create(2);
        try (SocketChannel caller = await(meshes.get(0).dataPort().connect(1, "unwanted"))) {
            meshes.get(1).close();
            assertThat(caller.read(ByteBuffer.allocate(1))).isEqualTo(-1);
        }
    }

    @Test
    void theFirstFailureReachesEveryRankAndEndsItsWaits() {
        List<Mesh> meshes = create(12);
        CountDownLatch stopped = new CountDownLatch(1);
        meshes.get(5).member().attach(new Engine(stopped, 0));
        Future<?> gather = start(() -> meshes.get(3).allGather(new byte[0]));
        Future<?> accept = start(() -> await(meshes.get(7).dataPort().accept(1, "never")));
        meshes.get(0).member().latch(Failure.of(Reason.SYSTEM, 0, "the first"));
        for (Mesh mesh : meshes) {
            assertThat(failure(mesh)).hasMessage("the first").returns(Reason.SYSTEM, CommunicationException::reason);
            assertThat(mesh.member().fail(Failure.of(Reason.ABORTED, 1, "a later one")))
                    .hasMessage("the first");
        }
        assertThat(failure(gather).ranks()).containsExactly(0);
        assertThat(failure(accept).ranks()).containsExactly(0);
        Eventually.await("the engine to be stopped", LONG, () -> stopped.getCount() == 0);
    }

    @Test
    void anInterruptedWaitFailsTheJob() {
        List<Mesh> meshes = create(2);
        Future<Boolean> stillInterrupted = start(() -> {
            Thread.currentThread().interrupt();
            assertThatThrownBy(() -> meshes.get(1).allGather(new byte[0])).isInstanceOf(CommunicationException.class);
            return Thread.interrupted();
        });
        assertThat(result(stillInterrupted)).isTrue();
        assertThat(failure(meshes.get(0))).hasMessageContaining("rank 1 was interrupted");
    }

    @Test
    void aCleanCloseIsNoFailureUntilAnotherRankGoesOn() {
        List<Mesh> meshes = create(12);
        meshes.get(0).member().accept();
        meshes.get(0).close();
        meshes.get(0).close();
        meshes.get(5).member().accept();
        Eventually.pause(Duration.ofMillis(400));
        meshes.forEach(mesh -> mesh.member().check());
        assertThatThrownBy(() -> meshes.get(0).allGather(new byte[0])).isInstanceOf(IllegalStateException.class);

        meshes.get(5).member().accept();
        assertThat(failure(meshes.get(9)))
                .hasMessageContaining("rank 0 closed its communicator after 1 calls, but rank 5");
    }

    @Test
    void waitsForARankThatHasClosedEnd() {
        List<Mesh> gathering = create(4);
        gathering.get(2).close();
        for (Future<?> call : startEach(pick(gathering, 0, 1, 3), mesh -> mesh.allGather(new byte[0]))) {
            assertThat(failure(call)).hasMessageContaining("rank 2 has closed");
        }
        List<Mesh> accepting = create(12);
        accepting.get(5).close();
        assertThat(failure(start(() -> await(accepting.get(0).dataPort().accept(5, "a")))))
                .hasMessageContaining("rank 5 has closed");
    }

    @Test
    void aCallThatAllRefuseIsNoFailureButOneThatOneRefusesIs() {
        List<Mesh> meshes = create(12);
        each(meshes, mesh -> {
            for (int call = 0; call < 50; call++) {
                mesh.member().refuse("bad everywhere");
                mesh.member().accept();
            }
            return mesh;
        });
        Eventually.pause(Duration.ofMillis(300));
        meshes.forEach(mesh -> mesh.member().check());

        meshes.get(0).member().refuse("bad here");
        meshes.get(5).member().accept();
        assertThat(failure(meshes.get(9)))
                .hasMessage("call #101 was refused on rank 0 but went ahead on rank 5. The refusal: bad here");
    }

    @Test
    void aTimeoutNamesTheRankThatIsBehindAndNotTheNeighbour() {
        List<Mesh> meshes = create(12);
        meshes.stream()
                .filter(mesh -> mesh.rank() != 5)
                .forEach(mesh -> mesh.member().accept());
        Failure failure = meshes.get(0).member().timeout("allReduce #1", 1, 11, BRIEF);
        assertThat(failure.ranks()).containsExactly(5);
        assertThat(failure.message()).contains("rank 5 has not entered call #1; it has made no call");
    }

    @Test
    @Tag("slow")
    void aGatherThatTimesOutNamesTheRankThatNeverCame() {
        for (Future<?> call : startEach(pick(create(5, SHORT), 0, 1, 2, 4), mesh -> mesh.allGather(new byte[0]))) {
            assertThat(failure(call).reason()).isEqualTo(Reason.TIMEOUT);
            assertThat(failure(call).ranks()).containsExactly(3);
        }
    }

    @Test
    void splitOrdersEachColourByKeyAndItsMeshesStandAlone() {
        List<Mesh> meshes = create(7);
        List<Integer> colors = List.of(4, 9, 4, RegroupRules.NO_COLOR, 4, 9, 0);
        List<Integer> keys = List.of(5, 1, -2, 0, 5, 0, 0);
        List<Optional<Mesh>> parts = each(
                meshes,
                mesh -> mesh.split(colors.get(mesh.rank()), keys.get(mesh.rank()))
                        .map(ranks::keep));
        assertThat(parts.get(3)).isEmpty();
        parts.get(1).orElseThrow().member().latch(Failure.of(Reason.SYSTEM, 1, "colour 9 failed"));
        assertThat(failure(parts.get(5).orElseThrow())).hasMessage("colour 9 failed");
        assertThat(parts.get(5).orElseThrow().rank()).isZero();
        assertWhole(meshes);
        meshes.forEach(Mesh::close);
        assertWhole(
                Stream.of(2, 0, 4).map(rank -> parts.get(rank).orElseThrow()).toList());
        assertWhole(List.of(parts.get(6).orElseThrow()));
    }

    @Test
    void badArgumentsToRegroupingAreRefusedOnAllRanksAndBreakNothing() {
        List<Mesh> meshes = create(3);
        each(meshes, mesh -> {
            assertThatThrownBy(() -> mesh.split(-mesh.rank(), 0)).hasMessageContaining("rank 2 gave the color -2");
            assertThatThrownBy(() -> mesh.grow(null, 4)).hasMessageContaining("no member gave an invitation");
            assertThatThrownBy(() -> mesh.grow(null, 4 + mesh.rank())).hasMessageContaining("the same size");
            return assertThatThrownBy(() -> mesh.shrink(Set.of(3), LONG)).hasMessageContaining("cannot exclude rank 3");
        });
        assertWhole(meshes);
    }

    @Test
    void aMinorityShrinksAfterAFailureWhenTheOthersHaveClosedAndReportsTheLastCommonCall() {
        List<Mesh> meshes = create(5);
        meshes.get(2).member().completed(8);
        meshes.get(4).member().attach(new Engine(new CountDownLatch(1), 7));
        meshes.get(0).member().latch(Failure.of(Reason.SYSTEM, 0, "broken"));
        pick(meshes, 0, 1, 3).forEach(Mesh::close);
        assertThat(shrink(pick(meshes, 2, 4), Set.of(), Duration.ofDays(1)))
                .map(Mesh.Shrunk::lastCompletedCall)
                .containsOnly(7L);
        assertThatThrownBy(() -> meshes.get(2).shrink(Set.of(), LONG)).hasMessageContaining("already shrunk");
    }

    @Test
    @Tag("slow")
    void aMajorityLeavesOutSilentRanksWhichLearnOfItLater() {
        List<Mesh> meshes = create(5);
        shrink(pick(meshes, 1, 2, 4), Set.of(), SHORT);
        pick(meshes, 1, 2, 4).forEach(Mesh::close);
        for (Mesh late : pick(meshes, 0, 3)) {
            assertThat(failure(late).ranks()).containsExactly(0, 3);
            assertThat(failure(start(() -> late.shrink(Set.of(), LONG))))
                    .hasMessageContaining("rank " + late.rank() + " was left out");
        }
    }

    @Test
    @Tag("slow")
    void ofTwoHalvesOnlyThatWithRankZeroCarriesOn() {
        List<Mesh> meshes = create(4);
        for (Future<?> call : startEach(pick(meshes, 1, 3), mesh -> mesh.shrink(Set.of(), BRIEF))) {
            assertThat(failure(call)).hasMessageContaining("may be alive and carrying on elsewhere");
            assertThat(failure(call).ranks()).contains(0, 2);
        }
        shrink(pick(meshes, 0, 2), Set.of(), SHORT);
    }

    @Test
    void aMinorityThatWasRefusedCarriesOnOnceItNamesTheOthers() {
        List<Mesh> meshes = create(3);
        assertThat(failure(start(() -> meshes.get(2).shrink(Set.of(), BRIEF)))).hasMessageContaining("only 1 of 3");
        shrink(pick(meshes, 2), Set.of(0, 1), Duration.ofDays(1));
    }

    @Test
    void survivorsGrowBackToTheirOldSizeAndKeepTheirRanks() {
        List<Mesh> meshes = create(4);
        pick(meshes, 0, 2).forEach(Mesh::close);
        List<Mesh> survivors = shrink(pick(meshes, 1, 3), Set.of(), LONG).stream()
                .map(Mesh.Shrunk::mesh)
                .toList();
        Rendezvous invitation = MeshRanks.open();
        List<Future<Mesh>> newcomers =
                List.of(ranks.arrive(invitation, 2, 4, LONG), ranks.arrive(invitation, 3, 4, LONG));
        List<Mesh> members = each(survivors, mesh -> ranks.keep(mesh.grow(mesh.rank() == 1 ? invitation : null, 4)));
        assertWhole(survivors);
        survivors.forEach(Mesh::close);
        meshes.forEach(Mesh::close);
        assertWhole(Stream.concat(members.stream(), newcomers.stream().map(MeshRanks::result))
                .toList());
    }

    @Test
    @Tag("slow")
    void aNewcomerThatNeverComesIsNamedAndTheMeshStaysUsable() {
        List<Mesh> meshes = create(2, SHORT);
        Rendezvous invitation = MeshRanks.open();
        for (Future<?> call : startEach(meshes, mesh -> mesh.grow(invitation, 3))) {
            assertThat(failure(call).ranks()).containsExactly(2);
        }
        assertWhole(meshes);
    }

    private record Engine(CountDownLatch stopped, long completed) implements Member.Monitor {

        @Override
        public void stop() {
            stopped.countDown();
        }
    }
}
