package io.github.nccl4j.examples.training;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the program as a user does, with a process for each rank. */
class TrainTest {
    private static final String JAVA =
            Path.of(System.getProperty("java.home"), "bin", "java").toString();
    private static final String FINISHED = "finished 500 steps: loss (\\S+), accuracy (\\S+)%, weights (\\w+)";
    private static final int KILLED_STATUS = 128 + 9;

    /** Ranks add in another order than one rank does. One step more or less moves the loss a hundred times as far. */
    private static final double ROUNDING = 1e-5;

    private static double lossOfOneRank;

    private record Output(int status, List<String> lines) {
        List<String> find(String pattern, int group) {
            return Pattern.compile(pattern)
                    .matcher(toString())
                    .results()
                    .map((MatchResult match) -> match.group(group))
                    .toList();
        }

        @Override
        public String toString() {
            return String.join("\n", lines);
        }
    }

    @BeforeAll
    static void oneRankLearns() throws Exception {
        Output output = run(new ProcessBuilder(java(Train.class.getName())), lines -> {});
        assertThat(output.status()).as("%s", output).isZero();
        assertThat(Double.parseDouble(output.find(FINISHED, 2).getFirst())).isGreaterThan(78);
        lossOfOneRank = Double.parseDouble(output.find(FINISHED, 1).getFirst());
    }

    @Test
    void fourRanksReachTheLossOfOne() throws Exception {
        Output output = run(fourRanks(), lines -> {});

        assertThat(output.status()).as("%s", output).isZero();
        assertThat(output.find("rank \\d of 4 .* is process (\\d+)", 1))
                .hasSize(4)
                .doesNotHaveDuplicates();
        assertFinishedAlike(output, 4);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 2})
    void whenARankIsKilledTheRestFinishWithIdenticalWeights(int victim) throws Exception {
        Output output = run(fourRanks(), soFar -> {
            // After a roll-back the line comes again.
            if (soFar.lines().indexOf("[0] step 100") == soFar.lines().size() - 1) {
                String pid = soFar.find("rank " + victim + " of 4 .* is process (\\d+)", 1)
                        .getFirst();
                assertThat(ProcessHandle.of(Long.parseLong(pid)).map(ProcessHandle::destroyForcibly))
                        .as("%s", soFar)
                        .hasValue(true);
            }
        });

        assertThat(output.status()).as("%s", output).isEqualTo(KILLED_STATUS);
        String resumed = "reached step (\\d+); resuming from step (\\d+) as rank \\d of 3 .* old ranks (.*)";
        int fewest = output.find(resumed, 1).stream()
                .mapToInt(Integer::parseInt)
                .min()
                .orElseThrow();
        assertThat(fewest).isBetween(99, 499);
        assertThat(output.find(resumed, 2)).hasSize(3).containsOnly(String.valueOf(fewest));
        assertThat(output.find(resumed, 3))
                .containsOnly(IntStream.range(0, 4)
                        .filter(rank -> rank != victim)
                        .boxed()
                        .toList()
                        .toString());
        assertFinishedAlike(output, 3);
    }

    @Test
    void withoutTheDataItSaysHowToGetIt(@TempDir Path empty) throws Exception {
        ProcessBuilder command = new ProcessBuilder(java(Train.class.getName()));
        command.environment().put("FASHION_MNIST", empty.toString());

        Output output = run(command, lines -> {});

        assertThat(output.status()).isOne();
        assertThat(output.toString()).contains(empty.toString(), "dataset-fashion-mnist");
    }

    private static void assertFinishedAlike(Output output, int ranks) {
        List<String> digests = output.find(FINISHED, 3);
        assertThat(digests).as("%s", output).hasSize(ranks).containsOnly(digests.getFirst());
        assertThat(Double.parseDouble(output.find(FINISHED, 1).getFirst())).isCloseTo(lossOfOneRank, within(ROUNDING));
    }

    private static ProcessBuilder fourRanks() {
        List<String> command = java("io.github.nccl4j.cli.Main", "run", "-n", "4", "--keep-going");
        command.addAll(java(Train.class.getName()));
        return new ProcessBuilder(command);
    }

    private static List<String> java(String... arguments) {
        List<String> command = new ArrayList<>(
                List.of(JAVA, "--enable-native-access=ALL-UNNAMED", "-cp", System.getProperty("java.class.path")));
        command.addAll(List.of(arguments));
        return command;
    }

    private static Output run(ProcessBuilder command, Consumer<Output> afterEachLine)
            throws IOException, InterruptedException {
        Process process = command.redirectErrorStream(true).start();
        var unused = process.onExit()
                .orTimeout(3, TimeUnit.MINUTES)
                .whenComplete((ended, late) -> process.toHandle().destroyForcibly());
        List<String> lines = new ArrayList<>();
        try (BufferedReader reader = process.inputReader()) {
            reader.lines().forEach(line -> {
                lines.add(line);
                afterEachLine.accept(new Output(0, lines));
            });
            return new Output(process.waitFor(), lines);
        } finally {
            process.destroyForcibly();
        }
    }
}
