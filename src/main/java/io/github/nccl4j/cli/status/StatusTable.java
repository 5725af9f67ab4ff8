package io.github.nccl4j.cli.status;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Finding;
import io.github.nccl4j.control.failure.JobReport;
import io.github.nccl4j.control.failure.RankSnapshot;
import io.github.nccl4j.control.failure.RankStatus;
import io.github.nccl4j.control.failure.RankStatus.Liveness;
import io.github.nccl4j.control.failure.RecordedCall;
import io.github.nccl4j.control.status.StatusClient;
import io.github.nccl4j.text.Text;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The status as people read it: for each communicator a heading, what is wrong, and a row for each rank. */
final class StatusTable {
    private static final List<String> COLUMNS = List.of(
            "rank",
            "state",
            "host",
            "pid",
            "calls",
            "done",
            "behind",
            "last operation",
            "entered",
            "host memory",
            "GPU memory");
    private static final List<String> UNITS = List.of("KiB", "MiB", "GiB", "TiB");
    private static final String NOTHING = "-";

    private final List<String> lines = new ArrayList<>();

    private StatusTable() {}

    static String of(StatusClient.Outcome outcome, boolean history) {
        StatusTable table = new StatusTable();
        outcome.reports().forEach(report -> table.add(report, history));
        table.lines.addAll(outcome.problems());
        return table.lines.stream()
                        .map(line -> Text.printable(line).stripTrailing())
                        .collect(Collectors.joining("\n"))
                        .stripTrailing()
                + "\n";
    }

    private void add(JobReport report, boolean history) {
        Failure failure = report.failure();
        List<Finding> findings = report.findings();
        lines.add("communicator " + JobReport.shortName(report.id()) + ": " + Text.count(report.size(), "rank")
                + ", engine " + report.engine() + ", " + (failure == null ? "running" : "failed"));
        if (failure != null) {
            lines.add("  " + failure.reason() + ": " + failure.message());
        }
        findings.forEach(finding -> lines.add("  ! " + finding.text()));
        if (report.ranks().stream().anyMatch(each -> each.state() == Liveness.UNKNOWN)) {
            lines.add(
                    report.firstHand()
                            ? "  Only libnccl connects these ranks, so each process knows just its own. Ask on the other hosts too."
                            : "  No rank of it was asked directly, so some are unknown. Ask a process that has one.");
        }
        List<List<String>> rows = new ArrayList<>(List.of(COLUMNS));
        long lead = report.lead();
        report.ranks().stream()
                .filter(each -> each.state() != Liveness.UNKNOWN || !report.firstHand())
                .forEach(each -> rows.add(row(each, lead)));
        align(rows);
        if (history) {
            report.ranks().forEach(this::addHistory);
        }
        lines.add("");
    }

    private static List<String> row(RankStatus status, long lead) {
        List<String> row = new ArrayList<>(List.of(Integer.toString(status.rank()), Text.name(status.state())));
        status.known()
                .ifPresent(snapshot -> row.addAll(List.of(
                        snapshot.host(),
                        Long.toString(snapshot.pid()),
                        Long.toString(snapshot.progress().calls()),
                        snapshot.completed() == RankSnapshot.UNKNOWN ? NOTHING : Long.toString(snapshot.completed()),
                        Long.toString(lead - snapshot.progress().operations()),
                        snapshot.last().map(RecordedCall::describe).orElse(NOTHING),
                        snapshot.last().map(StatusTable::age).orElse(NOTHING),
                        bytes(snapshot.hostBytes()),
                        bytes(snapshot.deviceBytes()))));
        while (row.size() < COLUMNS.size()) {
            row.add(NOTHING);
        }
        return row;
    }

    private void align(List<List<String>> rows) {
        int[] widths = new int[COLUMNS.size()];
        rows.forEach(row -> Arrays.setAll(
                widths, column -> Math.max(widths[column], row.get(column).length())));
        for (List<String> row : rows) {
            lines.add(IntStream.range(0, widths.length)
                    .mapToObj(column -> row.get(column)
                            + " ".repeat(widths[column] - row.get(column).length()))
                    .collect(Collectors.joining("  ", "  ", "")));
        }
    }

    private void addHistory(RankStatus status) {
        status.known().ifPresent(snapshot -> {
            lines.add("  rank " + status.rank() + ":");
            snapshot.recent().forEach(entry -> lines.add("    " + entry.describe() + ", " + age(entry)));
        });
    }

    private static String age(RecordedCall entry) {
        return Text.seconds(entry.ageMillis()) + " ago";
    }

    private static String bytes(long bytes) {
        if (bytes < 1024) {
            return bytes == RankSnapshot.UNKNOWN ? NOTHING : bytes + " B";
        }
        int power = Math.min(UNITS.size(), (Long.SIZE - 1 - Long.numberOfLeadingZeros(bytes)) / 10);
        return String.format(Locale.ROOT, "%.1f %s", Math.scalb((double) bytes, -10 * power), UNITS.get(power - 1));
    }
}
