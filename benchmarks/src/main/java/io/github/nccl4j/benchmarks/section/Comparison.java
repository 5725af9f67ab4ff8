package io.github.nccl4j.benchmarks.section;

import io.github.nccl4j.benchmarks.measure.BenchBuffers;
import io.github.nccl4j.benchmarks.measure.CallLoop;
import io.github.nccl4j.benchmarks.measure.Point;
import io.github.nccl4j.benchmarks.measure.RankGroup;
import io.github.nccl4j.benchmarks.measure.Sample;
import io.github.nccl4j.benchmarks.measure.SubjectRanks;
import io.github.nccl4j.cli.bench.BenchNames;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Sweeps subjects over the points in turn, round after round. A subject that fails drops out. */
final class Comparison {
    /** Above this a launch is too small a share of a call for a graph to change anything. */
    static final long MAX_GRAPH_BYTES = 16 << 20;

    /** Well past the number of calls at which HotSpot's optimising compiler takes a method. */
    private static final int JIT_CALLS = 30_000;

    private static final long JIT_MAX_BYTES = 256 << 10;

    /** A ring is opened for each sweep, since one that stayed open would keep blocks from the next. */
    record Subject(String name, Supplier<SubjectRanks> open, Predicate<Point> covers) {}

    private final BenchBuffers buffers;
    private final RankGroup group;
    private final Selection selection;
    private final List<Point> points;
    private long lastWordNanos = System.nanoTime();

    Comparison(BenchBuffers buffers, Selection selection, List<Point> points) {
        this.buffers = buffers;
        this.group = buffers.group();
        this.selection = selection;
        this.points = points;
    }

    /** Returns whether all succeeded. Graphs come last: once libnccl has been captured, its plain calls cost more. */
    boolean run(List<Subject> subjects, List<String> metrics) {
        Set<String> failed = new HashSet<>();
        for (String metric : metrics) {
            for (int round = 0; round < selection.rounds(); round++) {
                for (Subject subject : round % 2 == 0 ? subjects : subjects.reversed()) {
                    if (selection.wants(subject.name()) && !failed.contains(subject.name())) {
                        try {
                            sweep(subject, metric, round);
                        } catch (RuntimeException e) {
                            failed.add(subject.name());
                            Sections.reportFailure(subject.name(), e);
                        }
                    }
                }
            }
        }
        return failed.isEmpty();
    }

    private void sweep(Subject subject, String metric, int round) {
        boolean graph = metric.equals(Sample.GRAPH);
        List<Point> covered = points.stream()
                .filter(subject.covers())
                .filter(point -> !graph || point.bytes() <= MAX_GRAPH_BYTES)
                .toList();
        if (covered.isEmpty()) {
            return;
        }
        long start = System.nanoTime();
        List<Sample> samples = new ArrayList<>();
        System.out.println("sweeping " + subject.name() + ", " + metric + ", round " + round);
        try (SubjectRanks subjectRanks = subject.open().get()) {
            if (!subjectRanks.description().isEmpty()) {
                Sample.note(subject.name() + ": " + subjectRanks.description());
            }
            boolean copies = subject.name().equals("copy");
            group.run(rank -> {
                if (round == 0) {
                    warm(subjectRanks, rank, covered, graph);
                }
                for (Point point : covered) {
                    showProgress(rank, point);
                    try (CallLoop loop = buffers.prepare(subjectRanks, rank, point, graph)) {
                        if (round == 0 && !copies) {
                            buffers.check(loop, rank, point);
                        }
                        double nanos = buffers.time(loop);
                        if (rank == 0) {
                            samples.add(new Sample(
                                    subject.name(),
                                    metric,
                                    group.size(),
                                    BenchNames.of(point.kind()),
                                    BenchNames.of(point.type()),
                                    point.bytes(),
                                    round,
                                    nanos));
                        }
                    }
                }
            });
        } finally {
            samples.forEach(Sample::print);
        }
        System.out.println(
                "swept in " + Duration.ofNanos(System.nanoTime() - start).toMillis() + " ms");
    }

    /** Silence gets a section killed, and printing at every point would keep the JIT busy beside the timings. */
    private void showProgress(int rank, Point point) {
        if (rank == 0
                && System.nanoTime() - lastWordNanos > Duration.ofSeconds(2).toNanos()) {
            System.out.println("at " + point);
            lastWordNanos = System.nanoTime();
        }
    }

    /** Makes small calls of every kind and type, twice over, so that the second pass recompiles what the first upset. */
    private void warm(SubjectRanks subjectRanks, int rank, List<Point> covered, boolean graph) {
        List<Point> small =
                covered.stream().filter(point -> point.bytes() <= JIT_MAX_BYTES).toList();
        if (small.isEmpty() || selection.quick()) {
            return;
        }
        // A JVM counts the calls of all its threads together.
        int timings = Math.ceilDiv(
                JIT_CALLS / group.localRanks().size(),
                2 * small.size() * (BenchBuffers.WARM_UPS + BenchBuffers.ITERATIONS));
        for (int pass = 0; pass < 2; pass++) {
            for (Point point : small) {
                showProgress(rank, point);
                try (CallLoop loop = buffers.prepare(subjectRanks, rank, point, graph)) {
                    for (int timing = 0; timing < timings; timing++) {
                        buffers.time(loop);
                    }
                }
            }
        }
    }
}
