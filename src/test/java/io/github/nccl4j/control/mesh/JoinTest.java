package io.github.nccl4j.control.mesh;

import static io.github.nccl4j.control.mesh.MeshRanks.LONG;
import static io.github.nccl4j.control.mesh.MeshRanks.LOOPBACK;
import static io.github.nccl4j.control.mesh.MeshRanks.assertWhole;
import static io.github.nccl4j.control.mesh.MeshRanks.each;
import static io.github.nccl4j.control.mesh.MeshRanks.failure;
import static io.github.nccl4j.control.mesh.MeshRanks.fixed;
import static io.github.nccl4j.control.mesh.MeshRanks.freePort;
import static io.github.nccl4j.control.mesh.MeshRanks.result;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.control.bootstrap.Rendezvous;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.testing.Eventually;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class JoinTest {
    private static final Duration SHORT = MeshContract.SHORT;

    @RegisterExtension
    final MeshRanks ranks = new MeshRanks();

    private final int port = freePort();
    private final Rendezvous rendezvous = fixed(port, "secret");

    @Test
    void rankZeroMayComeLastAndAllListenOnLoopback() {
        List<Future<Mesh>> others = List.of(ranks.arrive(rendezvous, 2, 3, LONG), ranks.arrive(rendezvous, 1, 3, LONG));
        Eventually.pause(Duration.ofMillis(300));
        Mesh first = result(ranks.arrive(rendezvous, 0, 3, LONG));
        List<Mesh> meshes = List.of(first, result(others.get(1)), result(others.get(0)));
        assertWhole(meshes);
        assertThat(meshes).map(Mesh::localAddress).containsOnly(LOOPBACK);
    }

    @Test
    void aFixedRendezvousServesOneMeshAfterAnother() {
        List<List<Mesh>> byRank = each(
                List.of(0, 1, 2, 3),
                rank -> IntStream.range(0, 10)
                        .mapToObj(round -> ranks.keep(Mesh.join(rendezvous, rank, 4, LONG)))
                        .toList());
        for (int round = 0; round < 10; round++) {
            int each = round;
            assertWhole(byRank.stream().map(meshes -> meshes.get(each)).toList());
        }
    }

    @Test
    void ranksThatCloseAsSoonAsTheyHaveJoinedFailNobody() {
        each(List.of(0, 1, 2, 3, 4, 5), rank -> {
            for (int round = 0; round < 15; round++) {
                try (Mesh mesh = Mesh.join(rendezvous, rank, 6, LONG);
                        Mesh half = mesh.split(rank % 2, 0).orElseThrow()) {
                    mesh.member().check();
                    half.member().check();
                }
            }
            return rank;
        });
    }

    @Test
    void anIdCarriedAsBytesServesOnceOverIpv6() throws IOException {
        InetAddress loopback = InetAddress.getAllByName("::1")[0];
        assumeTrue(NetworkInterface.getByInetAddress(loopback) != null, "this machine has no IPv6 loopback");
        Rendezvous carried = Rendezvous.fromBytes(
                Rendezvous.open(loopback, LONG, FailureLatch.NONE).toBytes());
        List<Mesh> meshes = ranks.join(carried, 3, LONG);
        assertWhole(meshes);
        assertThat(meshes).map(Mesh::localAddress).containsOnly(loopback);
        assertThat(failure(ranks.arrive(carried, 0, 3, LONG))).hasMessageContaining("An id serves one communicator");
    }

    @Test
    void anIdThatNobodyUsesFreesItsPort() {
        long threads = MeshRanks.threads();
        // An address of its own, since the ids on one address share their port.
        Rendezvous unused =
                Rendezvous.open(InetAddress.ofLiteral("127.0.0.2"), Duration.ofMillis(50), FailureLatch.NONE);
        Eventually.await("the rendezvous to close", LONG, () -> MeshRanks.threads() <= threads);
        assertThat(failure(ranks.arrive(unused, 0, 1, LONG))).hasMessageContaining("refused the connection");
    }

    @Test
    void openIdsShareOnePortAndThreadAndEachServesItsOwnRanks() {
        long threads = MeshRanks.threads();
        int sockets = MeshRanks.sockets().size();
        List<Rendezvous> ids = Stream.generate(MeshRanks::open).limit(8).toList();
        assertThat(MeshRanks.threads()).isLessThanOrEqualTo(threads + 1);
        assertThat(MeshRanks.sockets()).hasSizeLessThanOrEqualTo(sockets + 1);
        each(ids, id -> ranks.join(Rendezvous.fromBytes(id.toBytes()), 2, LONG)).forEach(MeshRanks::assertWhole);
    }

    @Test
    void anIdClosesWhenItsMakerGivesUpBeforeAnyRankHasReachedIt() {
        Rendezvous id = Rendezvous.open(InetAddress.ofLiteral("127.0.0.3"), Duration.ofDays(1), FailureLatch.NONE);
        long threads = MeshRanks.threads();
        // The same id at an address where nothing listens, as for a maker that cannot reach its own.
        byte[] elsewhere = new String(id.toBytes(), ISO_8859_1)
                .replace("127.0.0.3", "127.0.0.4")
                .getBytes(ISO_8859_1);
        assertThat(failure(ranks.arrive(Rendezvous.fromBytes(elsewhere), 0, 2, LONG)))
                .hasMessageContaining("cannot join");
        Eventually.await("the rendezvous to close", () -> MeshRanks.threads() < threads);
    }

    @Test
    void aTakenPortIsNamedAndAForeignListenerHoldsNoRankPastItsTimeout() throws IOException {
        try (ServerSocket taken = new ServerSocket(port, 1, LOOPBACK)) {
            assertThatThrownBy(() -> Mesh.join(rendezvous, 0, 2, LONG))
                    .hasMessageContaining("cannot open the rendezvous on port " + taken.getLocalPort());
            assertThat(failure(ranks.arrive(rendezvous, 1, 2, MeshContract.BRIEF)))
                    .hasMessageContaining("did not answer");
        }
    }

    @Test
    void aWrongSecretIsNamedAndDoesNotHarmTheJob() {
        Future<Mesh> first = ranks.arrive(rendezvous, 0, 2, LONG);
        assertThat(failure(ranks.arrive(fixed(port, "other"), 1, 2, LONG))).hasMessageContaining("has another secret");
        Mesh second = result(ranks.arrive(rendezvous, 1, 2, LONG));
        assertWhole(List.of(result(first), second));
    }

    @Test
    @Tag("slow")
    void ranksThatNeverComeAreNamedToAllWhoWait() {
        Future<Mesh> patient = ranks.arrive(rendezvous, 0, 4, LONG);
        failure(ranks.arrive(fixed(port, "other"), 1, 4, LONG));
        for (Future<Mesh> call : List.of(ranks.arrive(rendezvous, 2, 4, SHORT), patient)) {
            assertThat(failure(call))
                    .hasMessageContaining("ranks 1, 3 of 4 did not join")
                    .hasMessageContaining("claimed to be rank 1 had another secret");
        }
    }

    @Test
    void aMissingRankZeroIsNamed() {
        assertThat(failure(ranks.arrive(rendezvous, 1, 2, MeshContract.BRIEF)))
                .hasMessageContaining(rendezvous.toString())
                .hasMessageContaining("check that rank 0 has started");
    }

    @Test
    void aDuplicateRankIsNamedToBoth() {
        Rendezvous opened = MeshRanks.open();
        for (Future<Mesh> call : List.of(ranks.arrive(opened, 1, 3, LONG), ranks.arrive(opened, 1, 3, LONG))) {
            assertThat(failure(call)).hasMessageContaining("two callers joined as rank 1");
        }
    }

    @Test
    void sizesThatDisagreeAreShownToBoth() {
        for (Future<Mesh> call : List.of(ranks.arrive(rendezvous, 0, 2, LONG), ranks.arrive(rendezvous, 1, 3, LONG))) {
            assertThat(failure(call)).hasMessageContainingAll("disagree on the size", "one of 2", "one of 3");
        }
    }

    @Test
    void anotherReleasesRendezvousIsNamed() throws IOException {
        try (ServerSocket other = new ServerSocket(port, 1, LOOPBACK)) {
            Future<Mesh> call = ranks.arrive(rendezvous, 1, 2, LONG);
            try (Socket socket = other.accept()) {
                socket.getOutputStream().write(new byte[] {'N', '4', 'J', 99, 0, 0, 0, 0});
                assertThat(failure(call)).hasMessageContainingAll("speaks version 99", "same release");
            }
        }
    }

    @Test
    void aRankThatLeavesWhileOthersWaitIsNamed() {
        long threads = MeshRanks.threads();
        Future<Mesh> waiting = ranks.arrive(rendezvous, 0, 3, LONG);
        Future<Mesh> leaving = ranks.arrive(rendezvous, 1, 3, LONG);
        // The rendezvous has a thread, and each rank has two once it has reached the rendezvous.
        Eventually.await("both ranks to arrive", LONG, () -> MeshRanks.threads() >= threads + 5);
        leaving.cancel(true);
        assertThat(failure(waiting)).hasMessageContaining("rank 1 was lost while it waited");
    }

    @Test
    void badArgumentsAreRefusedAtOnce() {
        assertThatThrownBy(() -> Mesh.join(rendezvous, 2, 2, LONG)).hasMessageContaining("rank 2 of 2");
        assertThatThrownBy(() -> fixed(0, "secret")).hasMessageContaining("port from 1 to 65535");
        assertThatThrownBy(() -> fixed(port, "")).hasMessageContaining("cannot be empty");
    }
}
