package io.github.nccl4j.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.UniqueId;
import io.github.nccl4j.contract.Fixture;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.MemoryTracker;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Bootstrap;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.GpuTest;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Ranks that meet over TCP, as threads of this process. */
class SetupTest {
    private static Config.Builder host() {
        return Config.builder().memory(MemoryKind.HOST).timeout(Fixture.PATIENT);
    }

    @Test
    void ranksMeetThroughAnIdOrThroughTheUsersBootstrap() {
        String id = UniqueId.create().toText();
        assertThat(ranks(3, rank -> Communicator.init(UniqueId.fromText(id + "\r\n"), rank, 3, host().build())))
                .containsOnly("right");

        CompletableFuture<byte[]> posted = new CompletableFuture<>();
        record PostedBootstrap(int rank, int size, CompletableFuture<byte[]> posted) implements Bootstrap {
            @Override
            public byte[] broadcast(byte[] fromRankZero) {
                if (rank == 0) {
                    posted.complete(fromRankZero);
                }
                return posted.join();
            }
        }
        assertThat(ranks(3, rank -> Communicator.init(new PostedBootstrap(rank, 3, posted), host().build())))
                .containsOnly("right");
    }

    @Test
    void aBootstrapThatThrowsLeavesNothingListening() {
        record Broken(int rank, int size) implements Bootstrap {
            @Override
            public byte[] broadcast(byte[] fromRankZero) {
                throw new IllegalStateException("the framework failed");
            }
        }
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        assertThatThrownBy(() -> Communicator.init(new Broken(0, 2), host().build()))
                .hasMessage("the framework failed");
        Eventually.await(
                "the rendezvous to close",
                () -> Thread.getAllStackTraces().keySet().stream()
                        .noneMatch(thread -> thread.getName().equals("nccl4j-rendezvous") && !before.contains(thread)));
    }

    @Test
    void aRankThatCannotStartTellsTheOthersWhyAndNothingIsLeft() {
        long before = MemoryTracker.onHost().liveBytes();
        UniqueId id = UniqueId.create();
        List<String> outcomes = ranks(
                3,
                rank -> Communicator.init(
                        id, rank, 3, host().gpuDirect(rank == 1).build()));
        assertThat(outcomes.get(1)).startsWith("GPUDirect RDMA was asked for");
        assertThat(List.of(outcomes.get(0), outcomes.get(2))).containsOnly("rank 1 cannot start: " + outcomes.get(1));
        assertThat(MemoryTracker.onHost().liveBytes()).isEqualTo(before);
    }

    @Test
    @GpuTest
    void ranksOnDifferentKindsOfMemoryAreRefused() {
        UniqueId id = UniqueId.create();
        assertThat(ranks(2, rank -> Communicator.init(id, rank, 2, rank == 0 ? host().build() : Config.defaults())))
                .allMatch(outcome -> outcome.contains("rank 1 is on a GPU but rank 0 is on host memory"));
    }

    @Test
    void thePlanGivesEachEdgeItsTransportAndReason() {
        try (LocalRanks ranks =
                Communicator.initAll(3, host().transports("", " Socket").build())) {
            assertThat(ranks.get(2).plan().edges())
                    .containsExactly(
                            new Plan.Edge(0, 1, "SHM", 1, "host memory in one process"),
                            new Plan.Edge(1, 2, "SOCKET", 1, "it was asked for"),
                            new Plan.Edge(2, 0, "SHM", 1, "host memory in one process"));
        }
    }

    @Test
    void aNamedTransportThatCannotWorkNamesTheEdgeAndTheReason() {
        assertThatThrownBy(() ->
                        Communicator.initAll(3, host().transports("shm", "p2p").build()))
                .isInstanceOf(UnavailableException.class)
                .hasMessageStartingWith(
                        "the p2p edge from rank 1 to rank 2 is not possible: the ranks cannot share device memory");
        assertThatThrownBy(
                        () -> Communicator.initAll(2, host().transports("tcp").build()))
                .hasMessageContaining("the tcp edge from rank 0 to rank 1")
                .hasMessageContaining("p2p, shm, socket");
    }

    @Test
    @Tag("slow")
    void twoHundredAndFiftySixRanksAreSetUp() {
        UniqueId id = UniqueId.create();
        Config config = host().timeout(Duration.ofMinutes(5)).build();
        assertThat(ranks(256, rank -> Communicator.init(id, rank, 256, config))).containsOnly("right");
    }

    @Test
    void aRegroupingWaitsAsLongAsItsOwnConfigSays() {
        Config brief = host().timeout(Duration.ofMillis(300)).build();
        try (Communicator alone = Communicator.init(UniqueId.create(), 0, 1, host().build())) {
            alone.idForGrow();
            assertThatThrownBy(() -> alone.grow(2, brief)).hasMessageContaining("did not join within the 0.3 s");
        }
        try (LocalRanks ranks = Communicator.initAll(2, host().build())) {
            assertThatThrownBy(() -> ranks.get(0).split(0, 0, brief)).hasMessageContaining("within 0.3 s");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anIdForGrowEndsWithItsCommunicatorOrWithAGrowThatFails(boolean grows) {
        try (LocalRanks ranks = Communicator.initAll(2, host().build())) {
            UniqueId id = ranks.get(0).idForGrow();
            ranks.get(1).abort();
            if (grows) {
                assertThatThrownBy(() -> ranks.get(0).grow(3)).hasMessageContaining("rank 1 aborted");
            } else {
                ranks.get(0).close();
            }
            // A newcomer that is late finds the port closed.
            assertThatThrownBy(() -> Communicator.join(id, 2, 3, host().build()))
                    .hasMessageFindingMatch("the communicator that made the id|An id serves one communicator");
        }
    }

    /** Returns for each rank "right", or the message of what it threw. */
    private static List<String> ranks(int size, IntFunction<Communicator> open) {
        return IntStream.range(0, size)
                .mapToObj(rank -> CompletableFuture.supplyAsync(() -> outcome(open, rank), Thread::startVirtualThread))
                .toList()
                .stream()
                .map(CompletableFuture::join)
                .toList();
    }

    private static String outcome(IntFunction<Communicator> open, int rank) {
        try (Communicator comm = open.apply(rank)) {
            try (Buffer one = comm.allocate(DataType.INT32, 1)) {
                int[] sum = {comm.rank() + 1};
                one.copyFrom(sum);
                comm.allReduce(one, one, ReduceOp.SUM);
                one.copyTo(sum);
                assertThat(sum).containsExactly(comm.size() * (comm.size() + 1) / 2);
            }
            return "right";
        } catch (RuntimeException e) {
            return e.getMessage();
        }
    }
}
