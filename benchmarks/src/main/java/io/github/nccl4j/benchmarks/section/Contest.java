package io.github.nccl4j.benchmarks.section;

import io.github.nccl4j.benchmarks.measure.Crew;
import io.github.nccl4j.benchmarks.measure.Loop;
import io.github.nccl4j.benchmarks.measure.Point;
import io.github.nccl4j.benchmarks.measure.Rig;
import io.github.nccl4j.benchmarks.measure.Sample;
import io.github.nccl4j.benchmarks.measure.Team;
import io.github.nccl4j.cli.bench.Kind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Sweeps subjects over the points in turn, round after round. A subject that fails drops out. */
final class Contest {
    /** Above this a launch is too small a share of a call for a graph to change anything. */
    static final long MAX_GRAPH_BYTES = 16 << 20;

    /** Well past the number of calls at which HotSpot's optimising compiler takes a method. */
    private static final int JIT_CALLS = 30_000;

    private static final long JIT_MAX_BYTES = 256 << 10;

    /** A ring is opened for each sweep, since one that stayed open would keep blocks from the next. */
    record Subject(String name, Supplier<Team> open, Predicate<Point> covers) {}

    private final Rig rig;
    private final Crew crew;
    private final Selection selection;
    private final List<Point> points;
    private long lastWordNanos = System.nanoTime();

    Contest(Rig rig, Selection selection, List<Point> points) {
        this.rig = rig;
        this.crew = rig.crew();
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
        try (Team team = subject.open().get()) {
            if (!team.description().isEmpty()) {
                Sample.note(subject.name() + ": " + team.description());
            }
            boolean copies = subject.name().equals("copy");
            crew.run(rank -> {
                if (round == 0) {
                    warm(team, rank, covered, graph);
                }
                for (Point point : covered) {
                    showProgress(rank, point);
                    try (Loop loop = rig.prepare(team, rank, point, graph)) {
                        if (round == 0 && !copies) {
                            rig.check(loop, rank, point);
                        }
                        double nanos = rig.time(loop);
                        if (rank == 0) {
                            samples.add(new Sample(
                                    subject.name(),
                                    metric,
                                    crew.size(),
                                    Kind.nameOf(point.kind()),
                                    Kind.nameOf(point.type()),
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
    private void warm(Team team, int rank, List<Point> covered, boolean graph) {
        List<Point> small =
                covered.stream().filter(point -> point.bytes() <= JIT_MAX_BYTES).toList();
        if (small.isEmpty() || selection.quick()) {
            return;
        }
        // A JVM counts the calls of all its threads together.
        int timings =
                Math.ceilDiv(JIT_CALLS / crew.localRanks().size(), 2 * small.size() * (Rig.WARM_UPS + Rig.ITERATIONS));
        for (int pass = 0; pass < 2; pass++) {
            for (Point point : small) {
                showProgress(rank, point);
                try (Loop loop = rig.prepare(team, rank, point, graph)) {
                    for (int timing = 0; timing < timings; timing++) {
                        rig.time(loop);
                    }
                }
            }
        }
    }
}
