package io.github.nccl4j.testing.process;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.launch.LocalJob;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** A job's processes, by rank. Closing it kills them. */
public record ProcessJob(List<RankProcess> all) implements AutoCloseable {
    public static ProcessJob of(int size, IntFunction<RankProcess> start) {
        return new ProcessJob(IntStream.range(0, size).mapToObj(start).toList());
    }

    /** Starts ranks that take commands. They get these variables and JVM options. */
    public static ProcessJob onLoopback(int size, Map<String, String> variables, String... options) {
        LocalJob job = new LocalJob(size);
        return of(size, rank -> new RankProcess(List.of(), environment(job, rank, variables), options));
    }

    /** Starts ranks on loopback that run a main class, each with its own variables. */
    public static ProcessJob running(
            int size, IntFunction<Map<String, String>> variables, Class<?> main, String... arguments) {
        LocalJob job = new LocalJob(size);
        List<String> command = ChildProcess.command(List.of(ChildProcess.NATIVE_ACCESS), main.getName(), arguments);
        return of(size, rank -> new RankProcess(environment(job, rank, variables.apply(rank)), command));
    }

    /** Returns the variables that {@code nccl4j run} would set, with these on top. */
    private static Map<String, String> environment(LocalJob job, int rank, Map<String, String> variables) {
        Map<String, String> environment = new HashMap<>(job.variables(rank));
        environment.putAll(variables);
        return environment;
    }

    public RankProcess get(int rank) {
        return all.get(rank);
    }

    public List<RankProcess> except(int rank) {
        return all.stream().filter(other -> !other.equals(get(rank))).toList();
    }

    public List<RankProcess.Reply> ask(String command) {
        return RankProcess.askAll(all, command);
    }

    /** Returns the value with which all answer the command. */
    public String agree(String command) {
        return RankProcess.agreed(ask(command));
    }

    /** Waits for the rank to end with status 0, and returns its output. */
    public String succeed(int rank) {
        ChildProcess.Outcome outcome = get(rank).await();
        assertThat(outcome.status())
                .as(
                        "the status of rank %d; all ranks printed:\n%s",
                        rank, all.stream().map(RankProcess::output).toList())
                .isZero();
        return outcome.output();
    }

    @Override
    public void close() {
        all.forEach(RankProcess::close);
    }
}
