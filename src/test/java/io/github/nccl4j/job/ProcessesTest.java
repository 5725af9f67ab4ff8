package io.github.nccl4j.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.cli.Main;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.GpuTest;
import io.github.nccl4j.testing.RealLibnccl;
import io.github.nccl4j.testing.process.ChildProcess;
import io.github.nccl4j.testing.process.Mpirun;
import io.github.nccl4j.testing.process.ProcessJob;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Real processes, one for each rank. */
class ProcessesTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"''|SHM, SHM, SHM", "socket|SOCKET, SOCKET, SOCKET", "shm,socket|SHM, SOCKET, SHM"})
    @Tag("slow")
    void hostRanksGetRightResults(String transports, String plan) {
        work(3, rank -> Map.of("NCCL4J_TRANSPORT", transports), "HOST", "any", "RING [" + plan + "]");
    }

    @GpuTest
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "''|P2P, P2P, P2P",
                "shm|SHM, SHM, SHM",
                "socket|SOCKET, SOCKET, SOCKET",
                "p2p,shm,socket|P2P, SHM, SOCKET"
            })
    void deviceRanksGetRightResultsAlsoFromGraphs(String transports, String plan) {
        work(
                3,
                rank -> Map.of("NCCL4J_TRANSPORT", transports, "CUDA_VISIBLE_DEVICES", "0"),
                "DEVICE",
                "any",
                "RING [" + plan + "]");
    }

    @GpuTest
    @Test
    void libncclRanksGetRightResultsAlsoFromGraphs() {
        RealLibnccl.assume();
        work(2, ProcessesTest::asHostOfItsOwn, "DEVICE", "NCCL", "NCCL []");
    }

    /** Any libnccl lets ranks share a GPU if it takes them to be on different hosts. */
    private static Map<String, String> asHostOfItsOwn(int rank) {
        return Map.of("NCCL_HOSTID", "host" + rank, "NCCL_MAX_CTAS", "8");
    }

    @Test
    @Tag("slow")
    void interleavedHostsAreCrossedOnlyTwice() {
        work(
                4,
                rank -> Map.of("NCCL4J_HOSTID", "host" + rank % 2, "NCCL4J_NETWORK", "socket"),
                "HOST",
                "any",
                "RING [SHM, SOCKET, SHM, SOCKET]");
    }

    private static void work(
            int size, IntFunction<Map<String, String>> variables, String memory, String engine, String plan) {
        try (ProcessJob job = ProcessJob.running(size, variables, CheckedRank.class, "work", memory, engine)) {
            for (int rank = 0; rank < size; rank++) {
                assertThat(job.succeed(rank)).isEqualTo("rank " + rank + " of " + size + " is right: " + plan + "\n");
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "socket"})
    @Tag("slow")
    void aRankThatClosesAndExitsFirstDeliversWhatItEnqueued(String transport) {
        leave(transport, "HOST");
    }

    @GpuTest
    @Test
    void aDeviceRankThatClosesAndExitsFirstDeliversWhatItEnqueued() {
        leave("p2p,socket", "DEVICE");
    }

    private static void leave(String transport, String memory) {
        try (ProcessJob job = ProcessJob.running(
                2, rank -> Map.of("NCCL4J_TRANSPORT", transport), CheckedRank.class, "leave", memory, "RING")) {
            assertThat(job.succeed(0) + job.succeed(1)).isEmpty();
        }
    }

    @ParameterizedTest
    @CsvSource({"shm,0", "socket,2"})
    void survivorsOfAKilledRankCarryOn(String transport, int victim) {
        kill(victim, rank -> Map.of("NCCL4J_TRANSPORT", transport), "HOST", "RING", CheckedRank.CALLS_BEFORE_THE_LOSS);
    }

    @GpuTest
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"p2p|0", "p2p,shm,socket|2"})
    void survivorsOfAKilledRankKeepTheirGpu(String transport, int victim) {
        kill(
                victim,
                rank -> Map.of("NCCL4J_TRANSPORT", transport),
                "DEVICE",
                "RING",
                CheckedRank.CALLS_BEFORE_THE_LOSS);
    }

    @GpuTest
    @Test
    void survivorsOfAKilledLibncclRankKeepTheirGpu() {
        RealLibnccl.assume();
        kill(0, ProcessesTest::asHostOfItsOwn, "DEVICE", "NCCL", -1);
    }

    private static void kill(
            int victim, IntFunction<Map<String, String>> variables, String memory, String engine, int completed) {
        List<Integer> survivors =
                IntStream.range(0, 3).filter(rank -> rank != victim).boxed().toList();
        try (ProcessJob job =
                ProcessJob.running(3, variables, CheckedRank.class, String.valueOf(victim), memory, engine)) {
            IntStream.range(0, 3).forEach(rank -> job.get(rank).awaitOutput("waiting"));
            Eventually.pause(Duration.ofMillis(200));
            job.get(victim).process().destroyForcibly();
            for (int rank : survivors) {
                assertThat(job.succeed(rank))
                        .contains("lost [" + victim + "]", "carried on with " + survivors + " after " + completed);
            }
        }
    }

    @Test
    void aTransportThatCannotServeAnEdgeIsExplainedToEveryRank() {
        IntFunction<Map<String, String>> variables =
                rank -> Map.of("NCCL4J_HOSTID", "host" + rank, "NCCL4J_TRANSPORT", "shm");
        try (ProcessJob job = ProcessJob.running(2, variables, CheckedRank.class, "work", "HOST", "any")) {
            for (int rank = 0; rank < 2; rank++) {
                assertThat(job.get(rank).await().output())
                        .contains("the shm edge from rank 0 to rank 1 is not possible", "(different hosts)");
            }
        }
    }

    @ParameterizedTest
    @EnumSource(Mpirun.class)
    @Tag("slow")
    void ranksUnderARealMpirunGetRightResults(Mpirun mpirun) {
        ChildProcess.Outcome outcome = mpirun.run(3, CheckedRank.class, "work", "HOST", "any");
        assertThat(outcome.status()).as(outcome.output()).isZero();
        assertThat(outcome.output().lines().filter(line -> line.contains("of 3 is right: RING [SHM")))
                .hasSize(3);
    }

    @ParameterizedTest
    @EnumSource(Mpirun.class)
    @Tag("slow")
    void theBenchmarkRunsUnderARealMpirun(Mpirun mpirun) {
        ChildProcess.Outcome outcome =
                mpirun.run(3, Main.class, "bench", "--memory", "host", "-b", "1K", "-e", "1K", "-w", "0");
        assertThat(outcome.status()).as(outcome.output()).isZero();
        assertThat(outcome.output()).containsOnlyOnce("ranks 0, 1, 2").containsOnlyOnce("0 OK");
    }

    @Test
    void withoutALauncherThereIsOneRank() {
        try (ChildProcess alone = ChildProcess.start(Map.of(), CheckedRank.class, "work", "HOST", "any")) {
            assertThat(alone.await().output()).isEqualTo("rank 0 of 1 is right: RING []\n");
        }
    }
}
