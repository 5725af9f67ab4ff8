package io.github.nccl4j.benchmarks.report;

import io.github.nccl4j.benchmarks.measure.Sample;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** The report's tables. */
final class Markdown {
    private Markdown() {}

    static String targets(List<TargetResult> findings) {
        StringBuilder text = new StringBuilder(
                header(List.of("what", "case", "figure", "over rounds", "worst point", "target", "verdict")));
        for (TargetResult row : findings) {
            text.append(row(List.of(
                    row.what(),
                    row.where(),
                    number(row.figure()) + row.unit(),
                    row.spread().getCount() < 2
                            ? "one round"
                            : number(row.spread().getMin()) + " to "
                                    + number(row.spread().getMax()),
                    plain(row.worst()),
                    row.target(),
                    row.verdict().strip())));
        }
        return text.toString();
    }

    static String sections(Results results) {
        StringBuilder text = new StringBuilder(header(List.of("section", "seconds", "outcome", "notes")));
        for (Results.Section section : results.sections()) {
            text.append(row(List.of(
                    plain(section.name()),
                    number(section.seconds()),
                    !section.failure().isEmpty()
                            ? "failed: " + plain(section.failure())
                            : section.complete() ? "complete" : "partial",
                    plain(String.join("; ", section.notes())))));
        }
        return text.toString();
    }

    /** Returns each section's first series by size, and every figure that is not a collective's. */
    static String figures(Results results) {
        StringBuilder text = new StringBuilder();
        StringBuilder others = new StringBuilder();
        for (Results.Section section : results.sections()) {
            Curves.of(section).ifPresent(curves -> text.append(times(curves)));
            section.samples().stream()
                    .filter(sample -> sample.collective().isEmpty())
                    .collect(Collectors.groupingBy(
                            sample -> List.of(
                                    plain(sample.subject()), plain(sample.metric()), Integer.toString(sample.ranks())),
                            LinkedHashMap::new,
                            Collectors.mapping(Sample::value, Collectors.toList())))
                    .forEach((key, values) -> others.append(
                            row(List.of(key.get(0), key.get(1), key.get(2), number(Ratios.median(values))))));
        }
        return text + (others.isEmpty() ? "" : header(List.of("subject", "metric", "ranks", "median")) + others);
    }

    private static String times(Curves curves) {
        List<String> titles = new ArrayList<>(List.of("size"));
        curves.bySubject().keySet().forEach(subject -> titles.add(plain(subject)));
        StringBuilder text = new StringBuilder(plain(curves.title()) + ", in µs (busbw in GB/s):\n\n" + header(titles));
        for (long bytes : curves.sizes()) {
            List<String> cells = new ArrayList<>(List.of(size(bytes)));
            for (Map<Long, Sample> curve : curves.bySubject().values()) {
                Sample sample = curve.get(bytes);
                cells.add(sample == null ? "" : number(sample.value() / 1000) + " (" + number(sample.busbw()) + ")");
            }
            text.append(row(cells));
        }
        return text + "\n";
    }

    private static String header(List<String> titles) {
        return row(titles) + "|---".repeat(titles.size()) + "|\n";
    }

    private static String row(List<String> cells) {
        return "| " + String.join(" | ", cells) + " |\n";
    }

    /** Keeps text from a file from being taken for markup, in Markdown and in SVG. */
    static String plain(String text) {
        StringBuilder plain = new StringBuilder();
        text.codePoints()
                .forEach(next -> plain.append(
                        next < ' '
                                ? " "
                                : "<>&|*`[]\\".indexOf(next) >= 0 ? "&#" + next + ";" : Character.toString(next)));
        return plain.toString();
    }

    static String number(double value) {
        double size = Math.abs(value);
        return String.format(
                Locale.ROOT,
                size >= 100 || size == 0 ? "%,.0f" : size >= 10 ? "%.1f" : size >= 1 ? "%.2f" : "%.3f",
                value);
    }

    static String size(long bytes) {
        int power = Math.min(3, Long.numberOfTrailingZeros(bytes) / 10);
        return (bytes >> (10 * power)) + " " + List.of("B", "KiB", "MiB", "GiB").get(power);
    }
}
