package io.github.nccl4j.contract;

import static io.github.nccl4j.contract.LongBuffers.assertHolds;
import static io.github.nccl4j.contract.LongBuffers.assertSum;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.Group;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.UniqueId;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Graph;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.CtaPolicy;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Send;
import io.github.nccl4j.testing.RealLibnccl;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The ways to make, change and end a libnccl communicator. */
abstract class LibncclLifetime {
    private static final LibncclRanks RANKS = LibncclRanks.FIXTURE;

    @Test
    void aSplitOrdersRanksByKeyAndLeavesOutThoseWithoutColour() {
        RANKS.run(4, comm -> {
            int rank = comm.rank();
            try (Communicator child = comm.split(rank == 3 ? Communicator.NO_COLOR : rank % 2, -rank)) {
                RANKS.exchange(comm, "");
                assertThat(child.isValid()).isEqualTo(rank != 3);
                if (rank != 3) {
                    assertThat(child.size()).isEqualTo(rank == 1 ? 1 : 2);
                    assertThat(child.rank()).isEqualTo(rank == 0 ? 1 : 0);
                    assertSum(child, rank + 10, rank == 1 ? 11 : 22);
                }
                RANKS.exchange(comm, "");
            }
            RANKS.exchange(comm, "");
            assertSum(comm, rank, 6);
        });
    }

    @Test
    void aShrinkClosesTheGap() {
        RANKS.assumeVersion(22_700);
        RANKS.run(4, comm -> {
            if (comm.rank() != 1) {
                try (Communicator child = comm.shrink(Set.of(1))) {
                    assertThat(child.rank()).isEqualTo(Math.max(comm.rank() - 1, 0));
                    assertSum(child, comm.rank(), 5);
                }
            }
            RANKS.exchange(comm, "");
        });
    }

    @Test
    void newRanksJoinAGrowingCommunicator() {
        RANKS.assumeVersion(22_900);
        RANKS.run(4, comm -> {
            int rank = comm.rank();
            try (Communicator old = comm.split(rank < 2 ? 0 : Communicator.NO_COLOR, 0)) {
                UniqueId id = UniqueId.fromText(
                        RANKS.exchange(comm, rank == 0 ? old.idForGrow().toText() : "")
                                .getFirst());
                try (Communicator grown = rank < 2
                        ? old.grow(4)
                        : Communicator.join(
                                id,
                                rank,
                                4,
                                Device.get(0),
                                LibncclRanks.config().build())) {
                    assertThat(grown.rank()).isEqualTo(rank);
                    assertSum(grown, rank, 6);
                    RANKS.exchange(comm, "");
                }
            }
        });
    }

    @Test
    void anUninitialisedCommunicatorIsInitialisedFromSeveralIdsAndFinished() {
        RANKS.assumeVersion(22_300);
        RANKS.run(4, comm -> {
            List<UniqueId> ids = RANKS
                    .exchange(comm, comm.rank() % 2 == 0 ? UniqueId.forNccl().toText() : "")
                    .stream()
                    .filter(text -> !text.isEmpty())
                    .map(UniqueId::fromText)
                    .toList();
            try (Communicator late = Communicator.uninitialized()) {
                late.initialize(
                        ids,
                        comm.rank(),
                        4,
                        Device.get(0),
                        LibncclRanks.config().build());
                assertThat(late.plan().engine()).isEqualTo(Engine.NCCL);
                assertSum(late, comm.rank(), 6);
                RANKS.exchange(comm, "");
                late.nccl().finish();
                assertThatThrownBy(() -> assertSum(late, 0, 0))
                        .isInstanceOf(IllegalStateException.class)
                        .hasMessageContaining("has been finished");
                RANKS.exchange(comm, "");
            }
        });
    }

    @Test
    void aNonBlockingCommunicatorWithManySettingsBehavesAlike() {
        RANKS.assumeVersion(22_800);
        Config config = LibncclRanks.config()
                .blocking(false)
                .minCtas(2)
                .cgaClusterSize(2)
                .commName("the second")
                .netName("Socket")
                .ctaPolicy(CtaPolicy.EFFICIENCY)
                .channelsPerNetPeer(1)
                .build();
        RANKS.run(2, comm -> {
            try (Communicator other = RANKS.another(comm, config);
                    Buffer out = LongBuffers.of(other, comm.rank() + 5);
                    Buffer in = LongBuffers.of(other, 0)) {
                Group swap = new Group()
                        .add(other, new Send(out, 1 - comm.rank()))
                        .add(other, new Recv(in, 1 - comm.rank()));
                for (int i = 0; i < 3; i++) {
                    Case.sum(50_000, i).run(other);
                    in.copyFrom(new long[] {0});
                    swap.run();
                    assertHolds("the swap", other, in, 6 - comm.rank());
                }
                assertThatThrownBy(swap::simulate).hasMessageContaining("would run this group");
                try (Communicator child = other.split(0, -comm.rank())) {
                    assertThat(child.rank()).isEqualTo(1 - comm.rank());
                    assertSum(child, 1, 2);
                    RANKS.exchange(comm, "");
                }
            }
        });
    }

    @Test
    void aWrapperLeavesTheCommunicatorToItsOwner() {
        RANKS.run(2, comm -> {
            try (Communicator wrapper = Communicator.wrap(comm.nccl().address())) {
                assertThat(wrapper.rank()).isEqualTo(comm.rank());
                assertThat(wrapper.device()).isEqualTo(comm.device());
                assertSum(wrapper, comm.rank() + 1, 3);
                wrapper.abort();
            }
            assertSum(comm, comm.rank() + 1, 3);
        });
    }

    @Test
    void aSuspendedCommunicatorRefusesCallsUntilItResumes() {
        RANKS.assumeVersion(22_907);
        RANKS.run(2, comm -> {
            try (Buffer buffer = LongBuffers.of(comm, 1);
                    Stream stream = comm.newStream();
                    Graph graph = stream.capture(() -> comm.allReduce(buffer, buffer, ReduceOp.SUM, stream))) {
                assertSum(comm, 1, 2);
                RANKS.exchange(comm, "");
                comm.nccl().suspend();
                assertThatThrownBy(() -> comm.allReduce(buffer, buffer, ReduceOp.SUM))
                        .hasMessageContaining("suspended");
                assertThatThrownBy(() -> graph.launch(stream)).hasMessageContaining("suspended");
                comm.nccl().resume();
            }
            RANKS.exchange(comm, "");
            assertSum(comm, 2, 4);
        });
    }

    @Test
    void theEngineIsChosenByWhetherRanksShareAGpu() {
        RealLibnccl.assume();
        assumeTrue(!RANKS.isTimeSliced(), "has no ranks to spread over processes");
        Device gpu = Device.get(0);
        try (LocalRanks alone = Communicator.initAll(List.of(gpu));
                LocalRanks sharing = Communicator.initAll(List.of(gpu, gpu))) {
            assertThat(alone.getFirst().plan().engine()).isEqualTo(Engine.NCCL);
            assertThat(alone.getFirst().plan().reason()).contains("libnccl is installed");
            assertThat(sharing.getFirst().plan().engine()).isEqualTo(Engine.RING);
            assertThat(sharing.getFirst().plan().reason()).contains("share a GPU");
        }
        Config named = Config.builder().engine(Engine.NCCL).build();
        assertThatThrownBy(() -> Communicator.initAll(Collections.nCopies(200, gpu), named))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContainingAll("NCCL_MULTI_RANK_GPU_ENABLE", "NCCL_MAX_CTAS");
    }
}
