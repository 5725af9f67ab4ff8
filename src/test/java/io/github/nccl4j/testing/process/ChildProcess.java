package io.github.nccl4j.testing.process;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.testing.Eventually;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** A program, usually a JVM with the tests' class path, whose two output streams go to one file. Closing it kills it. */
public sealed class ChildProcess implements AutoCloseable permits RankProcess {
    public static final String NATIVE_ACCESS = "--enable-native-access=ALL-UNNAMED";

    private static final Duration LIMIT = Duration.ofMinutes(2);

    private final Process process;
    private final Path log;
    private final PrintStream input;

    /** How a child ended. */
    public record Outcome(int status, String output) {}

    ChildProcess(Map<String, String> environment, List<String> command) {
        try {
            log = Files.createTempFile("child-output", ".log");
            ProcessBuilder builder =
                    new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
            builder.environment().putAll(environment);
            process = builder.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        input = new PrintStream(process.getOutputStream(), true, UTF_8);
    }

    /** Returns the command that runs a main class, or a source file, with these JVM options. */
    public static List<String> command(List<String> options, String main, String... arguments) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of("-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", System.getProperty("java.class.path")));
        command.addAll(options);
        command.add(main);
        command.addAll(List.of(arguments));
        return command;
    }

    public static ChildProcess start(Map<String, String> environment, Class<?> main, String... arguments) {
        return start(environment, command(List.of(NATIVE_ACCESS), main.getName(), arguments));
    }

    public static ChildProcess start(Map<String, String> environment, List<String> command) {
        return new ChildProcess(environment, command);
    }

    public static Outcome run(Map<String, String> environment, List<String> command) {
        try (ChildProcess child = start(environment, command)) {
            return child.await();
        }
    }

    public Process process() {
        return process;
    }

    /** Writes a line to the child's input. A child that has ended misses it. */
    public void tell(String line) {
        input.println(line);
    }

    /** Sends a signal such as {@code STOP} or {@code CONT}. */
    public void signal(String name) {
        Outcome outcome = run(Map.of(), List.of("sh", "-c", "kill -" + name + " " + process.pid()));
        assertThat(outcome.status()).as(outcome.output()).isZero();
    }

    /** Returns what the child has printed so far. */
    public String output() {
        try {
            return new String(Files.readAllBytes(log), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    long outputBytes() {
        return log.toFile().length();
    }

    /** Waits until the child has printed the text, and fails if it ends without. */
    public void awaitOutput(String text) {
        Eventually.await(
                "the child to print \"" + text + "\"", LIMIT, () -> !process.isAlive() || output().contains(text));
        if (!output().contains(text)) {
            throw new AssertionError("the child ended without printing \"" + text + "\":\n" + output());
        }
    }

    public Outcome await() {
        try {
            if (!process.waitFor(LIMIT.toSeconds(), TimeUnit.SECONDS)) {
                throw new AssertionError("the child hangs:\n" + output());
            }
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
        return new Outcome(process.exitValue(), output());
    }

    @Override
    public void close() {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly().onExit().join();
        try {
            Files.deleteIfExists(log);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
