package io.github.nccl4j.cli.bench;

import io.github.nccl4j.cli.bench.BenchSettings.Sizes;
import io.github.nccl4j.cli.bench.ResultRow.Figures;
import io.github.nccl4j.cli.command.Version;
import io.github.nccl4j.cli.measure.Series;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.spi.Tuner.Collective;
import io.github.nccl4j.text.Text;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** Prints results in the columns of nccl-tests. Every line that is not a row starts with {@code #}. */
record ResultTable(PrintStream out) {

    void header(BenchSetup setup, BenchSettings settings) {
        Plan plan = setup.plan();
        out.println("# nccl4j " + Version.text() + " on Java " + Runtime.version());
        out.println("# Engine: " + BenchNames.of(plan.engine()) + ", on " + BenchNames.of(plan.memory()) + " memory ("
                + plan.reason() + ")");
        Map<String, List<Integer>> ranksByPlace = new LinkedHashMap<>();
        for (int rank = 0; rank < setup.places().size(); rank++) {
            ranksByPlace
                    .computeIfAbsent(setup.places().get(rank), place -> new ArrayList<>())
                    .add(rank);
        }
        ranksByPlace.forEach((place, ranks) -> out.println("# Device: " + place + ": " + Text.ranks(ranks)));
        transports(plan);
        Sizes sizes = settings.sizes();
        out.println("# Settings: -b " + sizes.minBytes() + " -e " + sizes.maxBytes()
                + (sizes.factor() > 1 ? " -f " + sizes.factor() : " -i " + sizes.stepBytes())
                + " -w " + settings.warmups() + " -n " + settings.iterations() + " -c " + settings.checks()
                + ", blocking: " + BenchNames.of(settings.blocking()) + ", time over ranks: "
                + BenchNames.of(settings.average()));
        setup.caveat().ifPresent(caveat -> out.println("# " + caveat));
    }

    private void transports(Plan plan) {
        if (plan.edges().isEmpty()) {
            out.println("# Transport: none reported by the engine");
        }
        plan.edges().stream()
                .collect(Collectors.groupingBy(
                        edge -> edge.transport() + ", " + Text.count(edge.channels(), "channel") + " (" + edge.reason()
                                + ")",
                        LinkedHashMap::new,
                        Collectors.mapping(edge -> edge.from() + "->" + edge.to(), Collectors.joining(" "))))
                .forEach((transport, edges) -> out.println("# Transport: " + transport + ": " + edges));
    }

    void columns(Collective collective) {
        String times = figures("time", "algbw", "busbw", "#wrong");
        String units = figures("(us)", "(GB/s)", "(GB/s)", "");
        out.println("#");
        out.printf("# %-61s%-35s%s%n", BenchNames.of(collective), "out-of-place", "in-place");
        out.println("#" + lead("size", "count", "type", "redop", "root").substring(1) + times + times);
        out.println(("#" + lead("(B)", "(elements)", "", "", "").substring(1) + units + units).stripTrailing());
    }

    void row(ResultRow row) {
        Series series = row.series();
        String lead = lead(row.bytes(), row.count(), BenchNames.of(series.type()), BenchNames.op(series), "-1");
        out.println(lead + figures(row.outOfPlace()) + figures(row.inPlace()));
    }

    void footer(List<ResultRow> rows, long wrong, boolean checked) {
        double busbw = rows.stream()
                .mapToDouble(row -> (row.outOfPlace().busbw() + row.inPlace().busbw()) / 2)
                .average()
                .orElse(0);
        out.println("# Out of bounds values : " + (checked ? wrong + (wrong == 0 ? " OK" : " FAILED") : "not checked"));
        out.printf(Locale.ROOT, "# Avg bus bandwidth    : %.4f%n", busbw);
    }

    private static String lead(Object size, Object count, String type, String op, String root) {
        return "%12s  %12s  %8s  %6s  %6s".formatted(size, count, type, op, root);
    }

    private static String figures(Figures figures) {
        String wrong =
                figures.wrong().isPresent() ? Long.toString(figures.wrong().getAsLong()) : "N/A";
        return figures(fit(figures.micros(), 7), fit(figures.algbw(), 6), fit(figures.busbw(), 6), wrong);
    }

    private static String figures(String time, String algbw, String busbw, String wrong) {
        return "  %7s  %6s  %6s  %6s".formatted(time, algbw, busbw, wrong);
    }

    /** Gives up decimals to keep the columns in line. */
    private static String fit(double value, int width) {
        String text = String.format(Locale.ROOT, "%.2f", value);
        if (text.length() > width) {
            text = String.format(Locale.ROOT, "%.1f", value);
        }
        return text.length() > width ? Long.toString(Math.round(value)) : text;
    }
}
