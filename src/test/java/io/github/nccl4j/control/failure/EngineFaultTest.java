package io.github.nccl4j.control.failure;

import static io.github.nccl4j.control.mesh.MeshRanks.LONG;
import static io.github.nccl4j.control.mesh.MeshRanks.failure;
import static io.github.nccl4j.control.mesh.MeshRanks.result;
import static io.github.nccl4j.control.mesh.MeshRanks.start;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.control.mesh.MeshRanks;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.testing.Eventually;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What becomes of a fault that an engine reports, on ranks whose diagnosis has to ask other processes. */
class EngineFaultTest {
    private static final Failure INTERIM = Failure.of(Reason.TIMEOUT, 0, "stuck");
    private static final Failure DIAGNOSED = Failure.of(Reason.TIMEOUT, 1, "rank 1 is to blame");

    @RegisterExtension
    final MeshRanks ranks = new MeshRanks();

    private record Engine(Supplier<EngineFault> fault) implements Member.Monitor {
        @Override
        public EngineFault poll() {
            return fault.get();
        }

        @Override
        public void stop() {}
    }

    private List<Mesh> join() {
        return ranks.join(MeshRanks.open(), 2, LONG);
    }

    @Test
    void aSlowDiagnosisHoldsUpWaitsButNeitherAsyncErrorNorAnotherCommunicator() {
        List<Mesh> slow = join();
        List<Mesh> other = join();
        CompletableFuture<Failure> diagnosis = new CompletableFuture<>();
        CompletableFuture<Boolean> begun = new CompletableFuture<>();
        Member member = slow.getFirst().member();
        try {
            member.attach(new Engine(() -> new EngineFault(INTERIM, () -> {
                begun.complete(true);
                return diagnosis.join();
            })));
            Eventually.await("the watchdog to begin the diagnosis", begun::isDone);
            assertThat(result(start(member::peekFailure))).isEqualTo(INTERIM);

            other.getFirst().member().attach(new Engine(() -> EngineFault.of(INTERIM)));
            assertThat(failure(other.getLast())).hasMessage("stuck");

            Future<?> wait = start(() -> {
                member.check();
                return "no failure";
            });
            diagnosis.complete(DIAGNOSED);
            assertThat(failure(wait)).hasMessage("rank 1 is to blame");
            assertThat(member.peekFailure()).isEqualTo(DIAGNOSED);
            assertThat(failure(slow.getLast())).hasMessage("rank 1 is to blame");
        } finally {
            diagnosis.complete(DIAGNOSED);
        }
    }

    @Test
    void anErrorOnTheWatchdogFailsThatJobAloneAndTheWatchdogGoesOn() {
        List<Mesh> broken = join();
        List<Mesh> other = join();
        broken.get(1).member().attach(new Engine(() -> {
            throw new NoClassDefFoundError("gone");
        }));
        assertThat(failure(broken.get(0))).hasMessageContainingAll("the watchdog failed on rank 1", "gone");
        assertThat(other).noneMatch(mesh -> mesh.member().hasFailed());

        other.get(0).member().latchLater(INTERIM);
        assertThat(failure(other.get(1))).hasMessage("stuck");
    }

    @Test
    void aTimeoutForANeighbourBlamesTheRankThatIsSilent() {
        List<Mesh> meshes = ranks.join(MeshRanks.open(), 3, LONG);
        MeshRanks.loop(meshes.get(2)).run(() -> meshes.get(0).member().latch(Failure.of(Reason.TIMEOUT, 1, "no edge")));
        assertThat(failure(meshes.get(1))).hasMessageContaining("rank 2 does not answer");
        assertThat(failure(meshes.get(1)).ranks()).containsExactly(2);
    }

    @Test
    void anInterruptedDiagnosisCallsNoRankSilent() {
        List<Mesh> meshes = join();
        MeshRanks.loop(meshes.get(1))
                .run(() -> assertThat(result(start(() -> {
                            Thread.currentThread().interrupt();
                            return meshes.get(0).member().survey().in(RankStatus.Liveness.UNRESPONSIVE);
                        })))
                        .isEmpty());
    }
}
