package io.github.nccl4j.cli.run;

import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.sync.Waits;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * A command and all that it starts, in a process group that cannot outlive this JVM.
 *
 * <p>A guard process waits for the end of a pipe from this JVM, and then ends the group. The kernel closes that pipe
 * however the JVM dies. The command is held back until its guard is in place.
 *
 * @param family the leader and its descendants, listed by the first {@link #stop}
 */
record ProcessGroup(Process leader, Process guard, List<ProcessHandle> family) {
    /** The time between TERM and KILL. */
    private static final Duration GRACE = Duration.ofSeconds(5);

    private static final String DELAYED_START = "read -r _ && exec -- \"$@\" </dev/null";
    private static final String GUARD = """
            read -r _
            kill -TERM -- "-$1" && kill -CONT -- "-$1"
            for ((tick = 0; tick < $2; tick++)); do
              kill -0 -- "-$1" || exit
              sleep 0.05
            done
            kill -KILL -- "-$1"
            """;
    private static final Duration TICK = Duration.ofMillis(50);

    static ProcessGroup start(List<String> command, Map<String, String> variables) {
        try {
            ProcessBuilder delayed = inOwnSession(DELAYED_START, command);
            delayed.environment().putAll(variables);
            Process leader = startAndAwaitSession(delayed);
            // If the guard does not start, this closes unwritten, and the command never runs.
            try (OutputStream go = leader.getOutputStream()) {
                List<String> arguments = List.of(String.valueOf(leader.pid()), String.valueOf(GRACE.dividedBy(TICK)));
                Process guard =
                        startAndAwaitSession(inOwnSession(GUARD, arguments).redirectError(Redirect.DISCARD));
                go.write('\n');
                return new ProcessGroup(leader, guard, new ArrayList<>());
            }
        } catch (IOException e) {
            throw new Nccl4jException(
                    "cannot start a rank (" + e.getMessage() + "); run needs setsid and bash on the PATH", e);
        }
    }

    /** With {@code -p}, bash reads no start-up file, and passes the environment on as it is. */
    private static ProcessBuilder inOwnSession(String script, List<String> arguments) {
        List<String> command = new ArrayList<>(List.of("setsid", "bash", "-p", "-c", "echo; " + script, "nccl4j"));
        command.addAll(arguments);
        return new ProcessBuilder(command);
    }

    private static Process startAndAwaitSession(ProcessBuilder builder) throws IOException {
        Process process = builder.start();
        if (process.getInputStream().read() != '\n') {
            process.destroyForcibly();
            throw new IOException("bash did not start");
        }
        return process;
    }

    /** Has the guard send TERM, and KILL to what is left after the grace period. Returns at once. Idempotent. */
    void stop() {
        if (family.isEmpty()) {
            // Listed first, since a process that has left the group can be found only while its parent lives.
            family.add(leader.toHandle());
            if (leader.isAlive()) {
                leader.descendants().forEach(family::add);
            }
            try {
                guard.getOutputStream().close();
            } catch (IOException guardIsDead) {
                family.forEach(ProcessHandle::destroy);
            }
        }
    }

    /** Stops the groups, and then ends what their guards could not reach. After an interrupt that is killed at once. */
    static void stopAll(List<ProcessGroup> groups) {
        groups.forEach(ProcessGroup::stop);
        List<ProcessHandle> families =
                groups.stream().flatMap(group -> group.family.stream()).toList();
        try {
            awaitExit(groups.stream().map(group -> group.guard.toHandle()).toList(), GRACE.multipliedBy(12));
            families.forEach(ProcessHandle::destroy);
            awaitExit(families, GRACE);
        } finally {
            families.forEach(ProcessHandle::destroyForcibly);
        }
    }

    private static void awaitExit(List<ProcessHandle> processes, Duration limit) {
        Waits.within(
                () -> processes.stream().noneMatch(ProcessHandle::isAlive),
                "the ranks to end",
                limit,
                Backoff.PARK,
                FailureLatch.NONE);
    }
}
