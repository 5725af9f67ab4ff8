package io.github.nccl4j.benchmarks.campaign;

import io.github.nccl4j.benchmarks.measure.Sample;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * What a process printed.
 *
 * @param failure empty if it succeeded
 */
record ProcessOutput(List<String> lines, String failure) {
    private static final int SHOWN_LINES = 25;

    /** A process that keeps printing gets this many times the limit on its silence. */
    private static final int TOTAL_PER_SILENCE = 60;

    /** Runs a command, and kills it and its descendants if it hangs. */
    static ProcessOutput run(List<String> command, Map<String, String> environment, Path scratch, Duration silence)
            throws IOException {
        Path log = Files.createTempFile(scratch, "output", ".log");
        ProcessBuilder builder =
                new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
        builder.environment().putAll(environment);
        Process process = builder.start();
        process.getOutputStream().close();
        Thread killer = new Thread(() -> kill(process));
        Runtime.getRuntime().addShutdownHook(killer);
        String failure = await(process, log, silence);
        kill(process);
        Runtime.getRuntime().removeShutdownHook(killer);
        // A line that was cut off has no line end.
        String text = new String(Files.readAllBytes(log), StandardCharsets.UTF_8);
        List<String> lines =
                text.substring(0, text.lastIndexOf('\n') + 1).lines().toList();
        if (!failure.isEmpty()) {
            List<String> said = lines.stream()
                    .filter(line ->
                            !line.startsWith(Sample.SAMPLE_MARK) && !line.matches("\\s+(at java\\.base|\\.\\.\\.).*"))
                    .toList();
            said.subList(Math.max(0, said.size() - SHOWN_LINES), said.size())
                    .forEach(line -> System.err.println("  " + line));
        }
        return new ProcessOutput(lines, failure);
    }

    private static String await(Process process, Path log, Duration silence) throws IOException {
        long start = System.nanoTime();
        long heard = start;
        long size = 0;
        try {
            while (!process.waitFor(200, TimeUnit.MILLISECONDS)) {
                long now = System.nanoTime();
                if (Files.size(log) > size) {
                    size = Files.size(log);
                    heard = now;
                }
                if (now - heard > silence.toNanos() || now - start > TOTAL_PER_SILENCE * silence.toNanos()) {
                    return "killed after " + Duration.ofNanos(now - start).toSeconds() + " s, for its timeout";
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return "interrupted";
        }
        return process.exitValue() == 0 ? "" : "exit status " + process.exitValue();
    }

    private static void kill(Process process) {
        List<ProcessHandle> descendants = process.descendants().toList();
        process.destroyForcibly();
        descendants.forEach(ProcessHandle::destroyForcibly);
        // Its kernels stay on the GPU until it has gone.
        process.onExit().completeOnTimeout(process, 10, TimeUnit.SECONDS).join();
    }
}
