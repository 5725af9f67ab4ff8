package io.github.nccl4j.cli.doctor;

/**
 * What was learnt about one thing.
 *
 * @param detail what was found and, unless all is well, what to do
 */
record CheckResult(Verdict verdict, String subject, String detail) {
    enum Verdict {
        OK,
        /** Absent, and nccl4j works without it. */
        MISSING,
        /** Installed or required, and unusable. */
        BROKEN
    }
}
