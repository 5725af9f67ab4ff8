package io.github.nccl4j.setup;

import static io.github.nccl4j.control.mesh.MeshRanks.LONG;
import static io.github.nccl4j.control.mesh.MeshRanks.each;
import static io.github.nccl4j.control.mesh.MeshRanks.failure;
import static io.github.nccl4j.control.mesh.MeshRanks.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.control.mesh.MeshRanks;
import io.github.nccl4j.dispatch.RankContext;
import io.github.nccl4j.dispatch.Regrouper;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.testing.Eventually;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MeshSetupTest {
    private static final Config CONFIG =
            Config.builder().timeout(Duration.ofDays(1)).build();
    private static final MemoryChoice HOST = new MemoryChoice(List.of(), "the test says so");

    @RegisterExtension
    final MeshRanks ranks = new MeshRanks();

    private static RankContext connect(Mesh mesh, IntFunction<MemoryChoice> memory) {
        return new MeshSetup(mesh, CONFIG, RingOptions.DEFAULT).connect(memory);
    }

    @Test
    void anErrorDuringSetUpIsThrownThereAndToldToTheOthers() {
        List<Mesh> meshes = ranks.join(MeshRanks.open(), 2, LONG);
        Future<?> other = start(() -> connect(meshes.get(0), _ -> HOST));
        assertThatThrownBy(() -> connect(meshes.get(1), _ -> {
                    throw new UnsatisfiedLinkError("no driver");
                }))
                .isInstanceOf(UnsatisfiedLinkError.class);
        assertThat(failure(other)).hasMessageContainingAll("set-up failed on rank 1", "no driver");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void cancellingASplitEndsItsChildsSetUpAndEveryLaterRegrouping(boolean inProcess) {
        List<Mesh> meshes = inProcess ? Mesh.inProcess(2, LONG) : ranks.join(MeshRanks.open(), 2, LONG);
        List<RankContext> contexts = each(meshes, mesh -> connect(ranks.keep(mesh), _ -> HOST));
        try {
            Regrouper regrouper = Objects.requireNonNull(contexts.getFirst().regrouper());
            Future<?> split = start(() -> regrouper.split(OptionalInt.of(0), 0, CONFIG));
            Mesh neverSetUp = ranks.keep(meshes.get(1).split(0, 0).orElseThrow());
            Eventually.await(
                    "rank 0 to be in the child's set-up",
                    () -> !neverSetUp
                                    .member()
                                    .survey()
                                    .ranks(rank -> rank.gathers()
                                            > neverSetUp.member().progress().gathers())
                                    .isEmpty()
                            || inProcess);
            regrouper.cancel("was told to stop");
            assertThat(failure(split)).hasMessageContaining("rank 0 was told to stop");
            assertThat(failure(neverSetUp)).hasMessageContaining("rank 0 was told to stop");
            assertThat(failure(start(() -> regrouper.shrink(List.of(1), CONFIG)))
                            .reason())
                    .isEqualTo(Reason.ABORTED);
        } finally {
            contexts.forEach(context -> context.backend().release());
        }
    }
}
