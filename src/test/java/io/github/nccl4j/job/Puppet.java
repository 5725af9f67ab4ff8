package io.github.nccl4j.job;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.testing.ChildJvm;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** A process that takes the commands of {@link PuppetRank}, and answers each. Closing it kills it. */
final class Puppet implements AutoCloseable {
    /** Calls until one fails. */
    static final String WORK = "run " + Integer.MAX_VALUE;

    private static final Duration LIMIT = Duration.ofMinutes(3);

    /**
     * How a command ended.
     *
     * @param nanoTime when, on the clock that all processes of a Linux machine share
     * @param status OK, the reason of a communicator's failure, or OTHER
     */
    record Reply(long nanoTime, String status, List<Integer> ranks, String text) {
        boolean isOk() {
            return status.equals("OK");
        }

        String value() {
            assertThat(isOk()).as("%s", this).isTrue();
            return text;
        }
    }

    private final Process process;
    private final PrintStream commands;
    private final BlockingQueue<Reply> replies = new LinkedBlockingQueue<>();
    private final List<String> otherOutput = new CopyOnWriteArrayList<>();

    /** {@code prefix} is a command that executes the JVM in its own place, or empty. */
    Puppet(List<String> prefix, Map<String, String> environment, String... options) {
        List<String> all = new ArrayList<>(List.of(ChildJvm.NATIVE_ACCESS, "-XX:TieredStopAtLevel=1", "-Xmx128m"));
        all.addAll(List.of(options));
        List<String> command = new ArrayList<>(prefix);
        command.addAll(ChildJvm.command(all, PuppetRank.class.getName()));
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().putAll(environment);
        try {
            process = builder.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        commands = new PrintStream(process.getOutputStream(), true, UTF_8);
        Thread.ofPlatform().daemon().start(this::listen);
    }

    private void listen() {
        try {
            process.inputReader(UTF_8).lines().forEach(this::take);
        } catch (UncheckedIOException killed) {
            otherOutput.add(killed.toString());
        }
        replies.add(new Reply(System.nanoTime(), "ENDED", List.of(), otherOutput.toString()));
    }

    private void take(String line) {
        if (!line.startsWith(PuppetRank.REPLY)) {
            otherOutput.add(line);
            return;
        }
        String[] fields = line.split("\t", 5);
        List<Integer> ranks = Arrays.stream(fields[3].split(",", -1))
                .filter(rank -> !rank.isEmpty())
                .map(Integer::valueOf)
                .toList();
        replies.add(new Reply(Long.parseLong(fields[1]), fields[2], ranks, fields[4]));
    }

    void tell(String command) {
        commands.println(command);
    }

    Reply reply() {
        try {
            Reply reply = replies.poll(LIMIT.toSeconds(), TimeUnit.SECONDS);
            if (reply == null) {
                throw new AssertionError("a rank hangs: " + otherOutput);
            }
            return reply;
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    Reply ask(String command) {
        tell(command);
        return reply();
    }

    static List<Reply> askAll(List<Puppet> puppets, String command) {
        puppets.forEach(puppet -> puppet.tell(command));
        return replies(puppets);
    }

    static List<Reply> replies(List<Puppet> puppets) {
        return puppets.stream().map(Puppet::reply).toList();
    }

    /** Requires that all replies are good and the same, and returns their value. */
    static String agreed(List<Reply> replies) {
        assertThat(replies).allMatch(Reply::isOk);
        assertThat(replies)
                .extracting(Reply::text)
                .containsOnly(replies.getFirst().text());
        return replies.getFirst().text();
    }

    /** Returns what the process has printed besides replies, such as warnings. */
    List<String> otherOutput() {
        return List.copyOf(otherOutput);
    }

    Process process() {
        return process;
    }

    void signal(String name) {
        ChildJvm.Outcome outcome = ChildJvm.run(Map.of(), List.of("sh", "-c", "kill -" + name + " " + process.pid()));
        assertThat(outcome.status()).as(outcome.output()).isZero();
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
