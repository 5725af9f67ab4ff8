package io.github.nccl4j.cli.doctor;

import io.github.nccl4j.cli.command.Command;
import io.github.nccl4j.cli.command.Version;
import io.github.nccl4j.cli.doctor.CheckResult.Verdict;
import io.github.nccl4j.error.Nccl4jException;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** {@code nccl4j doctor}: prints the findings, and fails if any is broken. */
public final class Doctor {
    public static final Command COMMAND = new Command(
            "doctor",
            "Report the JDK, driver, GPUs and libraries, with a fix for each thing missing.",
            List.of(),
            (arguments, out) -> run(out));

    private Doctor() {}

    private static void run(PrintStream out) {
        out.println("nccl4j " + Version.text());
        List<String> broken = new ArrayList<>();
        // Each is printed at once, so that a probe which hangs in a bad driver can be told from the others.
        Probes.run(finding -> {
            String verdict = finding.verdict().name().toLowerCase(Locale.ROOT);
            out.printf("%-8s %-14s %s%n", verdict, finding.subject(), finding.detail());
            if (finding.verdict() == Verdict.BROKEN) {
                broken.add(finding.subject());
            }
        });
        if (!broken.isEmpty()) {
            throw new Nccl4jException("broken: " + String.join(", ", broken) + "; each one's line says what to do");
        }
        out.println("Nothing is broken. To time and check collectives, run nccl4j bench.");
    }
}
