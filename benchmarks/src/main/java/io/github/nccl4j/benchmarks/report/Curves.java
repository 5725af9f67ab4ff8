package io.github.nccl4j.benchmarks.report;

import io.github.nccl4j.benchmarks.measure.Sample;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The median call of each subject at each size, for a section's first collective and type. */
record Curves(String title, Map<String, Map<Long, Sample>> bySubject) {
    static Optional<Curves> of(Results.Section section) {
        List<Sample> calls = section.samples().stream()
                .filter(sample -> sample.metric().equals(Sample.CALLS)
                        && !sample.subject().equals("copy"))
                .toList();
        if (calls.isEmpty()) {
            return Optional.empty();
        }
        Sample first = calls.getFirst();
        Map<String, Map<Long, Sample>> bySubject = new LinkedHashMap<>();
        calls.stream()
                .filter(sample -> sample.collective().equals(first.collective())
                        && sample.type().equals(first.type()))
                .collect(Collectors.groupingBy(
                        sample -> Map.entry(sample.subject(), sample.bytes()),
                        LinkedHashMap::new,
                        Collectors.mapping(Sample::value, Collectors.toList())))
                .forEach((key, values) -> bySubject
                        .computeIfAbsent(key.getKey(), subject -> new TreeMap<>())
                        .put(
                                key.getValue(),
                                new Sample(
                                        key.getKey(),
                                        first.metric(),
                                        first.ranks(),
                                        first.collective(),
                                        first.type(),
                                        key.getValue(),
                                        0,
                                        Ratios.median(values))));
        String place = section.name().matches("(tuned|forced)-.*") ? " sharing one GPU" : "";
        return Optional.of(new Curves(
                section.name() + ": " + first.type() + " " + first.collective() + ", " + first.ranks() + " ranks"
                        + place,
                bySubject));
    }

    List<Long> sizes() {
        return bySubject.values().stream()
                .flatMap(curve -> curve.keySet().stream())
                .distinct()
                .sorted()
                .toList();
    }
}
