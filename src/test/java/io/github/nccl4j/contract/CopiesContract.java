package io.github.nccl4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.model.MemoryTracker;
import io.github.nccl4j.model.ReduceOp;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** The conveniences that take and return Java values. */
public abstract class CopiesContract {
    protected abstract Fixture fixture();

    @Test
    void oneNumberIsReduced() {
        fixture().run(4, comm -> {
            assertThat(comm.allReduceByCopy(comm.rank() + 0.25, ReduceOp.AVG)).isEqualTo(1.75);
            assertThat(comm.allReduceByCopy((1L << 60) + comm.rank(), ReduceOp.SUM))
                    .isEqualTo((1L << 62) + 6);
            assertThat(comm.allReduceByCopy(1L - comm.rank(), ReduceOp.MIN)).isEqualTo(-2);
        });
    }

    @Test
    void onlyTheRootNeedKnowAnArraysLength() {
        fixture().run(4, comm -> {
            for (int length : new int[] {0, 1, 1020, 1021, (4 << 20) + 1021, 5000}) {
                byte[] data = new byte[length];
                new Random(length).nextBytes(data);
                int root = length % 4;
                byte[] got = comm.broadcastByCopy(comm.rank() == root ? data : null, root);
                assertThat(Arrays.mismatch(got, data))
                        .as("first wrong of %d", length)
                        .isEqualTo(-1);
            }
        });
    }

    @Test
    void aBadRootIsRefusedAndTheCommunicatorGoesOn() {
        fixture().run(4, comm -> {
            assertThatThrownBy(() -> comm.broadcastByCopy(new byte[3], 4)).hasMessageContaining("the root is 4");
            assertThat(comm.allReduceByCopy(1L, ReduceOp.SUM)).isEqualTo(4);
        });
    }

    @Test
    void aRootWithoutAnArrayFailsTheOthers() {
        assumeTrue(fixture().isRing(), "libnccl does not compare the ranks' calls");
        fixture()
                .run(
                        2,
                        comm -> assertThatThrownBy(() -> comm.broadcastByCopy(null, 0))
                                .isInstanceOf(
                                        comm.rank() == 0 ? NullPointerException.class : CommunicationException.class)
                                .hasMessageContaining("the root's array is null"));
    }

    @Test
    void theMemoryIsReusedAndGoesWithTheCommunicator() {
        assumeTrue(fixture().isRing(), "is the same on every engine");
        List<String> before = scratch();
        try (LocalRanks ranks = fixture().open(2)) {
            ranks.run(comm -> {
                for (int i = 0; i < 20; i++) {
                    assertThat(comm.allReduceByCopy(1.0, ReduceOp.SUM)).isEqualTo(2);
                    assertThat(comm.broadcastByCopy(new byte[3000], 1)).hasSize(3000);
                }
            });
            assertThat(scratch()).hasSize(before.size() + 4);
        }
        assertThat(scratch()).isEqualTo(before);
    }

    private static List<String> scratch() {
        return MemoryTracker.unclosed().stream()
                .filter(line -> line.contains("CopiesContract"))
                .toList();
    }
}
