package io.github.nccl4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.UniqueId;
import io.github.nccl4j.contract.Case.Prepared;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Survival;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Split, shrink and grow on the ring engine. */
public abstract class RegroupContract {
    private static final Case SUM = Case.sum(30_000, 1);

    protected abstract Fixture fixture();

    @Test
    void aSplitOrdersByKeyAndItsPartsFailAlone() {
        fixture().run(5, comm -> {
            int color = comm.rank() == 4 ? Communicator.NO_COLOR : comm.rank() % 2;
            try (Communicator part = comm.split(color, -comm.rank())) {
                assertThat(part.isValid()).isEqualTo(color != Communicator.NO_COLOR);
                if (part.isValid()) {
                    assertThat(part.rank()).isEqualTo(1 - comm.rank() / 2);
                    assertThat(part.plan().memory()).isEqualTo(comm.plan().memory());
                    SUM.run(part);
                }
                SUM.run(comm);
                if (color == 0) {
                    part.abort();
                }
                SUM.run(comm);
                if (color == 1) {
                    SUM.run(part);
                }
            }
        });
    }

    @Test
    void survivorsOfRankZeroLearnTheLastCallThatAllCompletedAndAReplacementJoins() {
        CompletableFuture<UniqueId> invitation = new CompletableFuture<>();
        try (LocalRanks ranks = fixture().open(4)) {
            ranks.run(comm -> {
                SUM.run(comm);
                SUM.run(comm);
            });
            List<Prepared> cases = ranks.stream().map(SUM::prepare).toList();
            for (int rank = 1; rank < 4; rank++) {
                // Some ranks are further ahead than others when the failure comes.
                for (int call = 0; call < rank; call++) {
                    ranks.get(rank).start(cases.get(rank).operation());
                }
            }
            assertThat(ranks.get(3).callCount()).isEqualTo(5);
            Config config = Config.builder()
                    .memory(ranks.getFirst().plan().memory())
                    .timeout(Fixture.PATIENT)
                    .build();
            ranks.getFirst().abort();

            ranks.run(comm -> {
                if (comm.rank() == 0) {
                    try (Communicator replacement = Communicator.join(invitation.join(), 3, 4, config)) {
                        SUM.run(replacement);
                    }
                } else {
                    carryOn(comm, invitation);
                }
            });
            cases.forEach(Prepared::close);
        }
    }

    private static void carryOn(Communicator failed, CompletableFuture<UniqueId> invitation) {
        assertThatThrownBy(() -> SUM.run(failed)).isInstanceOf(CommunicationException.class);
        try (Communicator rest = failed.shrink()) {
            assertThat(rest.survival()).contains(new Survival(List.of(1, 2, 3), OptionalLong.of(2)));
            assertThat(rest.rank()).isEqualTo(failed.rank() - 1);
            SUM.run(rest);
            if (rest.rank() == 1) {
                invitation.complete(UniqueId.fromText(rest.idForGrow().toText()));
            }
            try (Communicator whole = rest.grow(4)) {
                assertThat(whole.rank()).isEqualTo(rest.rank());
                SUM.run(whole);
            }
        } finally {
            if (failed.rank() == 2) {
                invitation.cancel(false);
            }
        }
    }

    @Test
    void aShrinkWithoutAFailureLeavesOutTheNamedRanks() {
        try (LocalRanks ranks = fixture().open(3)) {
            ranks.run(SUM::run);
            ranks.run(comm -> {
                if (comm.rank() != 1) {
                    try (Communicator rest = comm.shrink(Set.of(1))) {
                        assertThat(rest.survival()).contains(new Survival(List.of(0, 2), OptionalLong.of(1)));
                        SUM.run(rest);
                    }
                }
            });
        }
    }
}
