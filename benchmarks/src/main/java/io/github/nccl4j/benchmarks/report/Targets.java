package io.github.nccl4j.benchmarks.report;

import io.github.nccl4j.benchmarks.measure.CollectiveKind;
import io.github.nccl4j.benchmarks.measure.Sample;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongPredicate;
import java.util.function.Predicate;

/** The project's speed and memory targets, judged on one section's samples. */
final class Targets {
    private static final long KIB = 1 << 10;
    private static final long GIB = 1 << 30;

    /** A bound on the geometric mean and one on every point. Either is 0 where there is none. */
    private record SpeedBound(boolean higherIsBetter, double mean, double each) {
        static final SpeedBound NONE = new SpeedBound(true, 0, 0);

        boolean holds(double value, double bound) {
            return bound == 0 || (higherIsBetter ? value >= bound : value <= bound);
        }

        String text() {
            String sign = higherIsBetter ? "≥ " : "≤ ";
            return ((mean == 0 ? "" : sign + mean) + (each == 0 ? "" : ", each " + sign + each))
                    .replaceFirst("^, ", "");
        }
    }

    private final Results.Section section;
    private final List<TargetResult> findings = new ArrayList<>();

    private Targets(Results.Section section) {
        this.section = section;
    }

    /** Returns the findings of all sections, with those of one target together. */
    static List<TargetResult> of(Results results) {
        Map<String, List<TargetResult>> byTarget = new LinkedHashMap<>();
        for (Results.Section section : results.sections()) {
            Targets targets = new Targets(section);
            targets.judge();
            targets.findings.forEach(finding -> byTarget.computeIfAbsent(finding.what(), key -> new ArrayList<>())
                    .add(finding));
        }
        return byTarget.values().stream().flatMap(List::stream).toList();
    }

    private static boolean isLarge(long bytes) {
        return bytes >= 256 * KIB;
    }

    private void judge() {
        switch (section.name().replaceFirst("-.*", "")) {
            case "tuned" -> tuned();
            case "forced" ->
                speed(
                        "busbw, matched ring / libnccl on Ring+Simple",
                        "c-forced",
                        "ring-matched",
                        Targets::isLarge,
                        new SpeedBound(true, 0.95, 0.9));
            case "shm" ->
                speed(
                        "busbw, host / Open MPI, shared memory",
                        "mpi",
                        "ring",
                        bytes -> true,
                        new SpeedBound(true, 1.2, 0));
            case "socket" ->
                speed("busbw, host / Open MPI, TCP", "mpi", "ring", bytes -> true, new SpeedBound(true, 1, 0));
            case "overhead" -> overhead();
            case "memory" -> memory();
            case "startup" -> {
                bounded("start-up, warm PTX cache", values("warm", "startup-ns"), 1e-9, " s", 1);
                bounded("start-up, cold PTX cache", values("cold", "startup-ns"), 1e-9, " s", 3);
            }
            default -> {
                speed("busbw, ring / nccl-tests", "nccl-tests", "ring", bytes -> true, SpeedBound.NONE);
                speed("busbw, libnccl engine / nccl-tests", "nccl-tests", "nccl", bytes -> true, SpeedBound.NONE);
            }
        }
    }

    private void tuned() {
        for (String ring : List.of("ring", "ring-system")) {
            String name = ring.equals("ring") ? "ring" : "ring at system scope";
            speed("busbw, " + name + " / libnccl", "c", ring, Targets::isLarge, new SpeedBound(true, 1.5, 1));
            speed(
                    "latency, " + name + " / libnccl",
                    ring,
                    "c",
                    bytes -> bytes <= 64 * KIB,
                    new SpeedBound(false, 0, 0.6));
        }
        speed("busbw, libnccl engine / libnccl from C", "c", "nccl", Targets::isLarge, new SpeedBound(true, 0.99, 0));
        shareOfCopy("ring", "ring-defaults", true);
        shareOfCopy("libnccl", "c", false);
    }

    private void speed(String what, String over, String under, LongPredicate sizes, SpeedBound limits) {
        for (String metric : List.of(Sample.CALLS, Sample.GRAPH)) {
            List<Sample> samples = where(sample -> sample.metric().equals(metric) && sizes.test(sample.bytes()));
            if (!samples.isEmpty()) {
                add(
                        what,
                        samples.getFirst().ranks() + " ranks, " + metric,
                        Ratios.of(samples, over, under),
                        limits,
                        true);
            }
        }
    }

    private void shareOfCopy(String name, String subject, boolean judged) {
        Ratios ratios = new Ratios();
        List<Sample> copies = values("copy", Sample.CALLS);
        for (Sample copy : copies) {
            for (Sample sample : values(subject, Sample.CALLS)) {
                if (sample.round() == copy.round() && sample.bytes() == copy.bytes()) {
                    // The two buffers of all ranks together, in units of the larger one.
                    int buffers = sample.kind() == CollectiveKind.ALL_REDUCE ? 2 * sample.ranks() : sample.ranks() + 1;
                    ratios.add(sample, (buffers / sample.value()) / (2 / copy.value()));
                }
            }
        }
        if (!copies.isEmpty()) {
            Sample copy = copies.getFirst();
            add(
                    "bytes in and out, " + name + " / device copy",
                    copy.ranks() + " ranks, " + Markdown.size(copy.bytes()),
                    ratios,
                    judged ? new SpeedBound(true, 0, copy.ranks() == 2 ? 0.7 : 0.5) : SpeedBound.NONE,
                    copy.bytes() == GIB);
        }
    }

    private void overhead() {
        List<Sample> added = new ArrayList<>();
        for (Sample ours : values("enqueue-nccl", "call-ns")) {
            values("enqueue-c", "call-ns").stream()
                    .filter(peer -> peer.round() == ours.round())
                    .forEach(peer -> added.add(Sample.of("", "", 1, ours.round(), ours.value() - peer.value())));
        }
        bounded("enqueue, libnccl engine − C", added, 1, " ns", 100);
        bounded("enqueue, libnccl engine's allocation", values("enqueue-nccl", "call-bytes"), 1, " B", 0);
        List<Sample> times = where(sample -> sample.metric().equals("call-ns"));
        SpeedBound limits = new SpeedBound(false, 1, 0);
        add(
                "call overhead, libnccl engine / JavaCPP",
                "",
                Ratios.of(times, "enqueue-nccl", "enqueue-javacpp"),
                limits,
                true);
        add(
                "call overhead, raw bindings / JavaCPP",
                "",
                Ratios.of(times, "enqueue-stubs", "enqueue-javacpp"),
                limits,
                true);
        add("call overhead, launch / JCuda", "", Ratios.of(times, "launch-ours", "launch-jcuda"), limits, true);
        add("call overhead, copy / JCuda", "", Ratios.of(times, "copy-ours", "copy-jcuda"), limits, true);
    }

    private void memory() {
        for (Sample ring : values("ring-defaults", "device-bytes")) {
            // A figure that is not positive was disturbed by another user of the GPU.
            List<Sample> samples = where(sample ->
                    sample.metric().equals("device-bytes") && sample.ranks() == ring.ranks() && sample.value() > 0);
            add(
                    "device memory, ring / libnccl",
                    ring.ranks() + " ranks",
                    Ratios.of(samples, "ring-defaults", "nccl"),
                    new SpeedBound(false, 1, 0),
                    true);
        }
        bounded("device memory, growth over 10⁶ calls", values("ring-defaults", "device-growth"), 1, " B", 0);
    }

    private void add(String what, String where, Ratios ratios, SpeedBound limits, boolean asSpecified) {
        if (ratios.isEmpty()) {
            return;
        }
        Map.Entry<String, Double> worst = ratios.worst(limits.higherIsBetter());
        findings.add(new TargetResult(
                what,
                where,
                ratios.geomean(),
                limits.higherIsBetter(),
                "",
                ratios.spread(),
                worst.getKey().isEmpty() ? "" : Markdown.number(worst.getValue()) + " at " + worst.getKey(),
                limits.text(),
                limits.holds(ratios.geomean(), limits.mean()) && limits.holds(worst.getValue(), limits.each()),
                section.complete() && asSpecified));
    }

    private void bounded(String what, List<Sample> samples, double scale, String unit, int most) {
        List<Double> values =
                samples.stream().map(sample -> sample.value() * scale).toList();
        if (!values.isEmpty()) {
            double median = Ratios.median(values);
            findings.add(new TargetResult(
                    what,
                    "",
                    median,
                    false,
                    unit,
                    values.stream().mapToDouble(value -> value).summaryStatistics(),
                    "",
                    "≤ " + most + unit,
                    median <= most,
                    section.complete()));
        }
    }

    private List<Sample> values(String subject, String metric) {
        return where(
                sample -> sample.subject().equals(subject) && sample.metric().equals(metric));
    }

    private List<Sample> where(Predicate<Sample> test) {
        return section.samples().stream().filter(test).toList();
    }
}
