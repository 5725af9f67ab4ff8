package io.github.nccl4j.cli.tune;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.cli.measure.RankCalls;
import io.github.nccl4j.cli.measure.Workload;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.spi.Tuner.Advisor;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.spi.Tuner.Collective;
import io.github.nccl4j.tuning.Rule;
import io.github.nccl4j.tuning.SwitchableAdvisor;
import io.github.nccl4j.tuning.TableFile;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.ToDoubleBiFunction;
import org.junit.jupiter.api.Test;

/** The search's decisions, on times from a formula with seeded noise. */
class TableBuilderTest {
    private static final Tuner.Rank RANK =
            new Tuner.Rank(0, 4, new Plan(Engine.RING, MemoryKind.DEVICE, "", List.of()), 32, 256, 32 << 10);

    private final ByteArrayOutputStream printed = new ByteArrayOutputStream();

    private List<Rule> tune(long minBytes, long maxBytes, double noise, ToDoubleBiFunction<Choice, Long> cost) {
        SplittableRandom random = new SplittableRandom(1);
        ChoiceTimer timer = new ChoiceTimer() {
            @Override
            public double time(Advisor advisor, Collective collective, long bytes, int calls) {
                return 1e4
                        * cost.applyAsDouble(advisor.choose(collective, bytes), bytes)
                        * (1 + noise * random.nextDouble());
            }

            @Override
            public void check(Advisor advisor, Collective collective, long bytes) {}
        };
        TuneSettings settings =
                new TuneSettings(List.of(Collective.ALL_REDUCE), minBytes, maxBytes, Duration.ofSeconds(1));
        String table = new TableBuilder(timer, RANK, settings, "a test", new PrintStream(printed, true, UTF_8)).run();
        return List.copyOf(TableFile.parse("t.csv", table).byLine().values());
    }

    @Test
    void aClearWinnerIsFoundInAllThreeParts() {
        assertThat(tune(
                        1 << 20,
                        4 << 20,
                        0.02,
                        (choice, _) -> (choice.channels() == 8 ? 0.9 : 1)
                                * (choice.sliceBytes() == 4096 ? 0.9 : 1)
                                * (choice.threads() == 128 ? 0.9 : 1)))
                .hasSize(3)
                .allMatch(rule -> rule.choice().equals(new Choice(8, 128, 4096)));
    }

    @Test
    void noiseOrASmallGainKeepsTheDefault() {
        assertThat(tune(1024, 64 << 20, 0.2, (_, _) -> 1))
                .hasSize(17)
                .allMatch(rule -> rule.choice().equals(Choice.DEFAULT));
        assertThat(tune(1024, 4096, 0, (choice, _) -> choice.channels() == 8 ? 0.97 : 1))
                .allMatch(rule -> rule.choice().equals(Choice.DEFAULT));
    }

    @Test
    void aRowEndsAboveTheSizesAtWhichItsChoiceLoses() {
        Rule rule = tune(4096, 8192, 0, (choice, bytes) -> choice.channels() != 8 ? 1 : bytes > 5000 ? 0.8 : 1.3)
                .getLast();
        assertThat(rule.choice().channels()).isEqualTo(8);
        assertThat(rule.minBytes()).isEqualTo(6144);
    }

    @Test
    void aRowThatLosesInTheVerificationIsTakenBack() {
        assertThat(tune(4096, 8192, 0, (choice, bytes) -> choice.channels() != 8 ? 1 : bytes == 5120 ? 1.1 : 0.8))
                .extracting(rule -> rule.choice().channels())
                .containsExactly(8, 0);
        assertThat(printed.toString(UTF_8)).contains("took 1.100 of the default's time at 5,120 bytes");
    }

    @Test
    void rangesLeaveNoGapAndCanAllBeMeasured() {
        SplittableRandom random = new SplittableRandom(2);
        for (int round = 0; round < 2000; round++) {
            long min = 1 + random.nextLong(1 << random.nextInt(14));
            TuneSettings settings = new TuneSettings(
                    List.of(Collective.ALL_GATHER), min, min + random.nextLong(100_000), Duration.ZERO);
            long next = -1;
            for (TuneSettings.Range range : settings.ranges(random.nextInt(1, 9))) {
                assertThat(next).isIn(-1L, range.minBytes());
                assertThat(range.at(0)).isPositive().isBetween(range.minBytes(), range.top());
                assertThat(range.top()).isLessThanOrEqualTo(settings.maxBytes());
                next = range.maxBytes() + 1;
            }
        }
    }

    /** Rank 1 makes the same calls as the timer's check, but brings zeros. */
    @Test
    void aWrongResultStopsTheTuning() {
        try (LocalRanks ranks =
                Communicator.initAll(2, Config.builder().memory(MemoryKind.HOST).build())) {
            ranks.run(comm -> {
                if (comm.rank() == 0) {
                    try (RankCalls calls = new RankCalls(comm);
                            Workload workload = new Workload(calls, DataType.FLOAT32, 4096)) {
                        ChoiceTimer timer = new RankChoiceTimer(calls, workload, new SwitchableAdvisor(RANK));
                        assertThatThrownBy(() -> timer.check(SwitchableAdvisor.DEFAULT, Collective.ALL_REDUCE, 4096))
                                .hasMessageContaining("all_reduce of 4,096 bytes with the default gave a wrong result");
                    }
                    return;
                }
                try (Buffer zeros = comm.allocate(DataType.FLOAT32, 1024);
                        Buffer word = comm.allocate(DataType.INT64, 1)) {
                    zeros.segment().fill((byte) 0);
                    comm.allReduce(zeros, zeros, ReduceOp.SUM);
                    comm.allReduce(word, word, ReduceOp.MAX);
                }
            });
        }
    }
}
