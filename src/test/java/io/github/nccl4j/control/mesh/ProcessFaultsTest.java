package io.github.nccl4j.control.mesh;

import static io.github.nccl4j.control.mesh.MeshRanks.LONG;
import static io.github.nccl4j.control.mesh.MeshRanks.assertWhole;
import static io.github.nccl4j.control.mesh.MeshRanks.each;
import static io.github.nccl4j.control.mesh.MeshRanks.failure;
import static io.github.nccl4j.control.mesh.MeshRanks.fixed;
import static io.github.nccl4j.control.mesh.MeshRanks.freePort;
import static io.github.nccl4j.control.mesh.MeshRanks.result;
import static io.github.nccl4j.control.mesh.MeshRanks.start;
import static io.github.nccl4j.control.mesh.MeshRanks.startEach;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.process.ChildProcess;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** One rank is a real process, to which things happen. The others are threads of this one. */
class ProcessFaultsTest {
    private static final int SIZE = 4;

    @RegisterExtension
    final MeshRanks ranks = new MeshRanks();

    private final int port = freePort();

    /** Joins, and then follows orders: one letter at a time on its standard input. */
    static final class Child {
        private Child() {}

        public static void main(String[] arguments) throws IOException {
            Mesh mesh = Mesh.join(
                    fixed(Integer.parseInt(arguments[0]), "faults"), Integer.parseInt(arguments[1]), SIZE, LONG);
            System.out.println("joined");
            switch (System.in.read()) {
                case 'c' -> mesh.close();
                case 'g' -> mesh.allGather(new byte[0]);
                case 's' -> mesh.shrink(Set.of(), LONG);
                case 'x' -> {
                    Future<?> unused = start(() -> mesh.allGather(new byte[0]));
                    Eventually.pause(Duration.ofMillis(100));
                    System.exit(7);
                }
                default -> {} // main returns with the mesh open
            }
        }
    }

    private ChildProcess child(int rank) {
        return ChildProcess.start(Map.of(), Child.class, String.valueOf(port), String.valueOf(rank));
    }

    private List<Mesh> joinWith(ChildProcess child, int childRank) {
        List<Mesh> others = each(
                IntStream.range(0, SIZE)
                        .filter(rank -> rank != childRank)
                        .boxed()
                        .toList(),
                rank -> ranks.keep(Mesh.join(fixed(port, "faults"), rank, SIZE, LONG)));
        child.awaitOutput("joined");
        return others;
    }

    private static void order(ChildProcess child, char letter) throws IOException {
        child.process().getOutputStream().write(letter);
        child.process().getOutputStream().flush();
    }

    private List<Mesh> shrink(List<Mesh> survivors, Duration patience) {
        List<Mesh> next = each(
                survivors, mesh -> ranks.keep(mesh.shrink(Set.of(), patience)).mesh());
        assertWhole(next);
        return next;
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 2})
    void aKilledRankIsNamedToAllAndTheyCarryOnWithoutWaitingForIt(int victim) {
        try (ChildProcess child = child(victim)) {
            List<Mesh> others = joinWith(child, victim);
            child.process().destroyForcibly();
            for (Mesh mesh : others) {
                assertThat(failure(mesh)).hasMessageContaining("rank " + victim + " was lost");
            }
            shrink(others, Duration.ofDays(1));
        }
    }

    @Test
    void aStoppedRankCausesNothingButIsNamedByATimeout() throws IOException {
        try (ChildProcess child = child(1)) {
            List<Mesh> others = joinWith(child, 1);
            child.signal("STOP");
            List<Future<List<byte[]>>> gathers = startEach(others, mesh -> mesh.allGather(new byte[0]));
            Failure diagnosis = others.getLast().member().timeout("allReduce #1", 0, 2, LONG);
            assertThat(diagnosis.message()).contains("rank 1 does not answer");
            Eventually.pause(Duration.ofMillis(Long.getLong("nccl4j.test.pauseMillis", 1000)));
            child.signal("CONT");
            order(child, 'g');
            gathers.forEach(gather -> assertThat(result(gather)).hasSize(SIZE));
        }
    }

    @Test
    @Tag("slow")
    void aStoppedRankZeroThatWakesAfterAllOthersHaveEndedLearnsThatItWasLeftOut() throws IOException {
        try (ChildProcess child = child(0)) {
            List<Mesh> others = joinWith(child, 0);
            child.signal("STOP");
            shrink(others, MeshContract.SHORT).forEach(Mesh::close);
            each(others, mesh -> {
                mesh.close();
                return mesh;
            });
            order(child, 's');
            child.signal("CONT");
            assertThat(child.await().output()).contains("rank 0 was left out");
        }
    }

    @ParameterizedTest
    @CsvSource({"x, 7", "r, 0"})
    void aProcessEndsWithItsMeshOpenAndIsMissed(char how, int status) throws IOException {
        try (ChildProcess child = child(3)) {
            List<Mesh> others = joinWith(child, 3);
            order(child, how);
            assertThat(child.await().status()).isEqualTo(status);
            others.forEach(mesh -> assertThat(failure(mesh).ranks()).containsExactly(3));
        }
    }

    @Test
    void aProcessThatClosesAndEndsIsNoFailure() throws IOException {
        try (ChildProcess child = child(0)) {
            List<Mesh> others = joinWith(child, 0);
            order(child, 'c');
            assertThat(child.await().status()).isZero();
            Eventually.pause(Duration.ofMillis(500));
            assertThat(others).noneMatch(mesh -> mesh.member().hasFailed());
        }
    }
}
