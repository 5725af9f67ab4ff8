package io.github.nccl4j.benchmarks.report;

import io.github.nccl4j.benchmarks.measure.Sample;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Two subjects' ratio at each point that both have, taken within each round. */
final class Ratios {
    private record PointInRound(String metric, int ranks, String collective, String type, long bytes, int round) {
        PointInRound(Sample sample) {
            this(sample.metric(), sample.ranks(), sample.collective(), sample.type(), sample.bytes(), sample.round());
        }
    }

    private final Map<String, List<Double>> byPoint = new LinkedHashMap<>();
    private final Map<Integer, List<Double>> byRound = new TreeMap<>();

    /** Returns the ratios of the first subject's values to the second's. */
    static Ratios of(List<Sample> samples, String over, String under) {
        Map<PointInRound, Sample> divisors = new HashMap<>();
        samples.stream()
                .filter(sample -> sample.subject().equals(under))
                .forEach(sample -> divisors.put(new PointInRound(sample), sample));
        Ratios ratios = new Ratios();
        for (Sample sample : samples) {
            Sample divisor = divisors.get(new PointInRound(sample));
            if (sample.subject().equals(over) && divisor != null) {
                ratios.add(sample, sample.value() / divisor.value());
            }
        }
        return ratios;
    }

    void add(Sample at, double ratio) {
        String point =
                at.collective().isEmpty() ? "" : at.collective() + " " + at.type() + " " + Markdown.size(at.bytes());
        byPoint.computeIfAbsent(point, key -> new ArrayList<>()).add(ratio);
        byRound.computeIfAbsent(at.round(), key -> new ArrayList<>()).add(ratio);
    }

    boolean isEmpty() {
        return byPoint.isEmpty();
    }

    /** Returns the geometric mean of the points' medians. */
    double geomean() {
        return geomean(byPoint.values().stream().map(Ratios::median).toList());
    }

    private static double geomean(List<Double> values) {
        return Math.exp(values.stream().mapToDouble(Math::log).average().orElseThrow());
    }

    DoubleSummaryStatistics spread() {
        return byRound.values().stream().mapToDouble(Ratios::geomean).summaryStatistics();
    }

    Map.Entry<String, Double> worst(boolean higherIsBetter) {
        return byPoint.entrySet().stream()
                .map(point -> Map.entry(point.getKey(), median(point.getValue())))
                .min(Comparator.comparingDouble(point -> higherIsBetter ? point.getValue() : -point.getValue()))
                .orElseThrow();
    }

    static double median(List<Double> values) {
        List<Double> sorted = values.stream().sorted().toList();
        return (sorted.get(sorted.size() / 2) + sorted.get((sorted.size() - 1) / 2)) / 2;
    }
}
