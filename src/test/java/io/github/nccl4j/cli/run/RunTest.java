package io.github.nccl4j.cli.run;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.cli.Main;
import io.github.nccl4j.launch.PrintPlacement;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.process.ChildProcess;
import io.github.nccl4j.testing.process.ChildProcess.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RunTest {
    @TempDir
    Path directory;

    @Test
    void eachJobsRanksShareAFreshSecret() {
        List<String> command = run("-n 2 --no-tags");
        command.addAll(ChildProcess.command(List.of(), PrintPlacement.class.getName()));
        assertThat(PrintPlacement.checkOneJob(
                        ChildProcess.run(Map.of(), command).output(), "nccl4j", 2))
                .isNotEqualTo(PrintPlacement.checkOneJob(
                        ChildProcess.run(Map.of(), command).output(), "nccl4j", 2));
    }

    @Test
    void aCommandOfTheToolRunsAsEachRankAndGetsItsOwnHelpOption() {
        Outcome outcome = ChildProcess.run(Map.of(), run("-n2 bench --help"));
        assertThat(outcome.status()).isZero();
        assertThat(outcome.output()).contains("[0] Usage: nccl4j bench", "[1] Usage: nccl4j bench");
    }

    @Test
    void linesStayWholeAndInOrderOnTheirOwnStream() throws IOException {
        List<String> command = shell("exec \"$@\" 2>errors");
        command.addAll(job("-n 2", "seq 20000; echo oops >&2; printf unfinished"));
        String output = ChildProcess.run(Map.of(), command).output();
        for (String tag : List.of("[0] ", "[1] ")) {
            assertThat(output.lines().filter(line -> line.startsWith(tag)).toList())
                    .isEqualTo(Stream.concat(IntStream.rangeClosed(1, 20_000).boxed(), Stream.of("unfinished"))
                            .map(line -> tag + line)
                            .toList());
        }
        assertThat(Files.readAllLines(directory.resolve("errors"))).containsExactlyInAnyOrder("[0] oops", "[1] oops");
    }

    @Test
    void wordsAndVariablesReachTheRankUnchanged() {
        List<String> echo = run("-n 1 --no-tags -- printf %s|");
        echo.addAll(List.of("$(date) *", "", "--keep-going"));
        assertThat(ChildProcess.run(Map.of(), echo).output()).isEqualTo("$(date) *||--keep-going|");
        Map<String, String> odd = Map.of("a.b", "dotted", "BASH_FUNC_f%%", "() { :; }");
        assertThat(ChildProcess.run(odd, run("-n 1 printenv a.b BASH_FUNC_f%%")).output())
                .isEqualTo("[0] dotted\n[0] () { :; }\n");
    }

    @Test
    @Tag("slow")
    void aFailureStopsEvenRanksAndDescendantsThatResist() throws IOException {
        Outcome outcome = ChildProcess.run(Map.of(), job("-n 3", """
                case $NCCL4J_RANK in
                  0) trap 'echo saved; exit 9' TERM; setsid sleep 600 & echo $$ $! >>pids; wait ;;
                  1) trap '' TERM; sleep 600 & echo $$ $! >>pids; wait ;;
                  2) sleep 600 & echo $$ $! >>pids; until [ $(wc -l <pids) = 3 ]; do sleep 0.05; done; exit 7 ;;
                esac"""));
        assertThat(outcome)
                .isEqualTo(new Outcome(7, "[0] saved\nnccl4j: rank 2 exited with status 7, so the job was stopped\n"));
        assertThat(pids()).hasSize(6);
        awaitNoneLeft();
    }

    @Test
    void keepGoingLetsTheOthersFinishAndReportsTheFirstFailure() throws IOException {
        String script = "[ $NCCL4J_RANK = 1 ] && kill -9 $$; until [ -e go ]; do sleep 0.05; done; echo done; exit 3";
        try (ChildProcess job = ChildProcess.start(Map.of(), job("-n 2 --keep-going", script))) {
            job.awaitOutput("rank 1 exited");
            Files.createFile(directory.resolve("go"));
            assertThat(job.await().status()).isEqualTo(137);
            assertThat(job.output())
                    .contains("[0] done", "rank 0 exited with status 3")
                    .endsWith("rank 1 exited with status 137 (signal 9), and was the first to fail\n");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {15, 9})
    @Tag("slow")
    void noRankOutlivesASignalledLauncher(int signal) throws IOException {
        String script = "sleep 600 & echo $$ $! >>pids; echo up$NCCL4J_RANK; wait";
        try (ChildProcess job = ChildProcess.start(Map.of(), job("-n 2", script))) {
            job.awaitOutput("up0");
            job.awaitOutput("up1");
            assertThat(pids()).hasSize(4).allMatch(RunTest::isRunning);
            if (signal == 9) {
                job.process().destroyForcibly();
            } else {
                job.process().destroy();
            }
            assertThat(job.await().status()).isEqualTo(128 + signal);
            awaitNoneLeft();
        }
    }

    @Test
    void aJobEndsWhenItsReaderDoes() {
        List<String> command = shell("\"$@\" 2>/dev/null | head -n 1");
        command.addAll(run("-n 1 yes"));
        assertThat(ChildProcess.run(Map.of(), command).output()).isEqualTo("[0] y\n");
    }

    @Test
    void aMissingProgramIsNamed() {
        Outcome outcome = ChildProcess.run(Map.of(), run("-n 1 no-such-program"));
        assertThat(outcome.status()).isEqualTo(127);
        assertThat(outcome.output()).contains("no-such-program", "rank 0 exited with status 127");
    }

    private void awaitNoneLeft() throws IOException {
        for (String pid : pids()) {
            Eventually.await("process " + pid + " to end", () -> !isRunning(pid));
        }
    }

    private List<String> pids() throws IOException {
        return List.of(Files.readString(directory.resolve("pids")).strip().split("\\s+", -1));
    }

    /** A zombie, which a container's first process may never collect, has no program. */
    private static boolean isRunning(String pid) {
        return Files.exists(Path.of("/proc", pid, "exe"));
    }

    private List<String> job(String options, String script) {
        List<String> command = run(options);
        command.addAll(shell(script));
        return command;
    }

    private List<String> shell(String script) {
        return new ArrayList<>(List.of("sh", "-c", "cd \"$0\"; " + script, directory.toString()));
    }

    private static List<String> run(String words) {
        return ChildProcess.command(List.of(), Main.class.getName(), ("run " + words).split(" ", -1));
    }
}
