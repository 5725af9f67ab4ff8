package io.github.nccl4j.examples.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.examples.spark.SparkTraining.Report;
import io.github.nccl4j.examples.training.DataParallel;
import io.github.nccl4j.examples.training.Images;
import io.github.nccl4j.examples.training.Model;
import io.github.nccl4j.examples.training.Shard;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.Function;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs on one cluster of four executor JVMs. The limit is below the communicator's timeout, so no test may need that. */
@Timeout(240)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ClusterTest {
    private static final int RANKS = 4;
    private static final int STEPS = 200;
    private static final Duration SETTLING = Duration.ofSeconds(20);

    @TempDir
    static Path directory;

    private static JavaSparkContext spark;
    private static JavaRDD<Shard> shards;
    private static List<Report> undisturbed;
    private static Set<Integer> portsOfSpark;
    private static List<Holdings> atRest;

    @BeforeAll
    @Timeout(400)
    static void startAndTrainOnce() throws Exception {
        spark = new JavaSparkContext(Cluster.configure(RANKS));
        List<Holdings> everyJvm = new ArrayList<>(onEachExecutor(rank -> Holdings.ofThisJvm()));
        everyJvm.add(Holdings.ofThisJvm());
        portsOfSpark = everyJvm.stream()
                .flatMap(jvm -> jvm.sockets().stream())
                .filter(Holdings.Socket::listens)
                .map(Holdings.Socket::port)
                .collect(Collectors.toSet());
        shards = SparkTraining.shards(spark, RANKS);
        undisturbed = SparkTraining.train(shards, checkpoint("undisturbed"), STEPS, (task, model) -> {});
        atRest = holdings();
    }

    @AfterAll
    static void stop() {
        spark.close();
    }

    @BeforeEach
    void letSparkInterruptTasks() {
        spark.setInterruptOnCancel(true);
    }

    @Test
    void fourExecutorsReachTheLossOfOneRank() throws IOException {
        Model alone = Model.initial();
        try (Communicator comm = Communicator.fromEnvironment();
                var one = new DataParallel(comm, new Shard(Images.training(Images.directory()), 0, 1))) {
            while (alone.steps() < STEPS) {
                alone = one.step(alone);
            }
        }
        Model together = checkpoint("undisturbed").load();
        Images heldOut = Images.heldOut(Images.directory());

        assertThat(undisturbed)
                .extracting(Report::pid)
                .hasSize(RANKS)
                .doesNotHaveDuplicates()
                .doesNotContain(ProcessHandle.current().pid());
        assertThat(undisturbed).extracting(Report::weights).containsOnly(together.digest());
        assertThat(together.score(heldOut).accuracy()).isGreaterThan(0.7);
        assertThat(together.score(heldOut).loss())
                .isCloseTo(alone.score(heldOut).loss(), within(1e-5));
    }

    @Test
    void afterTasksFailTheSameExecutorsResumeFromTheCheckpointAndLeakNothing() throws Exception {
        // Rank 2 fails in the first attempt, and rank 0 in the second.
        List<Report> reports = SparkTraining.train(shards, checkpoint("failures"), STEPS, (task, model) -> {
            int attempt = task.stageAttemptNumber();
            if (attempt < 2 && task.partitionId() == 2 - 2 * attempt && model.steps() == 70 + 50 * attempt) {
                throw new IllegalStateException("the test fails this task");
            }
        });

        assertResumed(reports, 2, 100);
        assertThat(pids(reports)).isEqualTo(pids(undisturbed));
        assertNothingLeaked();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aTaskThatFailsBeforeItJoinsCostsOneRetryAndLeaksNothing(boolean afterTheExchange) throws Exception {
        List<Integer> attempts = BarrierStage.map(numbers(), rank -> {
                    BarrierTaskContext task = BarrierTaskContext.get();
                    task.barrier();
                    if (rank == 3 && task.stageAttemptNumber() == 0) {
                        if (afterTheExchange) {
                            task.allGather("");
                        }
                        Thread.sleep(1000); // the others are then waiting for it
                        throw new IllegalStateException("the test fails this task");
                    }
                    BarrierRanks.open(task, Config.defaults()).close();
                    return task.stageAttemptNumber();
                })
                .repartition(1)
                .collect();

        assertThat(attempts).hasSize(RANKS).containsOnly(1);
        assertNothingLeaked();
    }

    @Test
    void theLeakCheckSeesAnOpenCommunicatorWhichListensOnLoopbackAsSparkDoes() throws Exception {
        List<Holdings> open = new ArrayList<>(onEachExecutor(rank -> {
            BarrierTaskContext task = BarrierTaskContext.get();
            try (Communicator comm = BarrierRanks.open(task, Config.defaults());
                    Buffer buffer = comm.allocate(DataType.INT32, 1)) {
                assertThat(comm.rank()).isEqualTo(rank);
                assertThat(buffer.kind()).isEqualTo(MemoryKind.HOST);
                Holdings held = Holdings.ofThisJvm();
                task.barrier();
                return held;
            }
        }));

        assertThat(open).hasSize(RANKS).allSatisfy(held -> {
            assertThat(held.threads()).isNotEmpty();
            assertThat(held.descriptors())
                    .hasSizeGreaterThan(atRest.getFirst().descriptors().size());
            assertThat(held.without(portsOfSpark).sockets()).isNotEmpty();
            assertThat(held.sharedMappings()).isPositive();
            assertThat(held.liveBytes()).isPositive();
            assertThat(held.unclosed()).isNotEmpty();
        });
        open.add(Holdings.ofThisJvm());
        assertThat(open).flatExtracting(Holdings::sockets).allMatch(Holdings.Socket::isOnLoopback);
    }

    @Test
    void aJobThatSparkCannotInterruptIsRefused() {
        spark.setInterruptOnCancel(false);
        assertThatThrownBy(() -> onEachExecutor(rank -> BarrierRanks.open(BarrierTaskContext.get(), Config.defaults())
                        .rank()))
                .hasMessageContaining("setInterruptOnCancel(true)");
    }

    @Test
    void deviceMemoryWithoutAGpuFromSparkIsRefused() {
        assertThatThrownBy(() -> onEachExecutor(rank -> BarrierRanks.open(
                                BarrierTaskContext.get(),
                                Config.builder().memory(MemoryKind.DEVICE).build())
                        .rank()))
                .hasMessageContaining("spark.task.resource.gpu.amount");
    }

    @Test
    void aFileThatIsNoCheckpointIsRefusedAndKept() throws IOException {
        Checkpoint notes = checkpoint("notes");
        Files.writeString(notes.file(), "my notes");

        assertThatThrownBy(notes::load).hasMessageContaining(notes.file() + " is not a checkpoint");
        assertThat(notes.file()).hasContent("my notes");
    }

    @Test
    void theBenchmarkGetsTheRightSumInEveryWay() {
        assertThat(GradientBenchmark.measure(spark, RANKS, 1 << 16, 0, 1).lines())
                .hasSize(2 + GradientBenchmark.Way.values().length);
    }

    /** Last, since it changes the executors. */
    @Test
    @Order(Integer.MAX_VALUE)
    void afterAnExecutorDiesItsReplacementJoinsTheOthers() {
        List<Report> reports = SparkTraining.train(shards, checkpoint("death"), STEPS, (task, model) -> {
            if (task.stageAttemptNumber() == 0 && task.partitionId() == 1 && model.steps() == 170) {
                Runtime.getRuntime().halt(9);
            }
        });

        assertResumed(reports, 1, 150);
        assertThat(pids(reports))
                .hasSize(RANKS)
                .filteredOn(pids(undisturbed)::contains)
                .hasSize(RANKS - 1);
    }

    private static void assertResumed(List<Report> reports, int attempt, int step) {
        assertThat(reports).hasSize(RANKS).allSatisfy(report -> {
            assertThat(report.attempt()).isEqualTo(attempt);
            assertThat(report.firstStep()).isEqualTo(step);
            assertThat(report.weights()).isEqualTo(undisturbed.getFirst().weights());
        });
    }

    /** Threads and sockets may take a moment to end. */
    private static void assertNothingLeaked() throws InterruptedException {
        long start = System.nanoTime();
        List<Holdings> now = holdings();
        while (!now.equals(atRest) && System.nanoTime() - start < SETTLING.toNanos()) {
            Thread.sleep(250);
            now = holdings();
        }
        assertThat(now).isEqualTo(atRest);
    }

    private static List<Holdings> holdings() {
        return onEachExecutor(rank -> Holdings.ofThisJvm()).stream()
                .map(held -> held.without(portsOfSpark))
                .sorted(Comparator.comparingLong(Holdings::pid))
                .toList();
    }

    private static <R> List<R> onEachExecutor(Function<Integer, R> body) {
        return BarrierStage.map(numbers(), body).collect();
    }

    private static JavaRDD<Integer> numbers() {
        return spark.parallelize(List.of(0, 1, 2, 3), RANKS);
    }

    private static Set<Long> pids(List<Report> reports) {
        return reports.stream().map(Report::pid).collect(Collectors.toSet());
    }

    private static Checkpoint checkpoint(String name) {
        return new Checkpoint(directory.resolve(name));
    }
}
