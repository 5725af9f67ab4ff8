package io.github.nccl4j.cli.doctor;

import io.github.nccl4j.cli.command.Command;
import io.github.nccl4j.cli.command.Version;
import io.github.nccl4j.error.Nccl4jException;
import java.io.PrintStream;
import java.util.List;

/** {@code nccl4j doctor}: runs the checks, and fails if any is broken. */
public final class Doctor {
    public static final Command COMMAND = new Command(
            "doctor",
            "Report the JDK, driver, GPUs and libraries, with a fix for each thing missing.",
            List.of(),
            (arguments, out) -> run(out));

    private Doctor() {}

    private static void run(PrintStream out) {
        out.println("nccl4j " + Version.text());
        List<String> broken = new DoctorChecks(out).run();
        if (!broken.isEmpty()) {
            throw new Nccl4jException("broken: " + String.join(", ", broken) + "; each one's line says what to do");
        }
        out.println("Nothing is broken. To time and check collectives, run nccl4j bench.");
    }
}
