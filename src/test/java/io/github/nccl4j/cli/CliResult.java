package io.github.nccl4j.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.List;

/** What a command line did, run in this JVM. */
record CliResult(int status, String out, String err) {
    static CliResult of(String line) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        ByteArrayOutputStream err = new ByteArrayOutputStream();
        int status = Main.run(
                line.isEmpty() ? List.of() : List.of(line.split(" ")),
                new PrintStream(out, true, UTF_8),
                new PrintStream(err, true, UTF_8));
        return new CliResult(status, out.toString(UTF_8), err.toString(UTF_8));
    }

    /** Returns the cells of the benchmark's table. */
    List<List<String>> rows() {
        return out.lines()
                .filter(line -> !line.startsWith("#"))
                .map(line -> List.of(line.strip().split(" +")))
                .toList();
    }
}
