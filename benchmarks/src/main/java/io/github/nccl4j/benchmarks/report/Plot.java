package io.github.nccl4j.benchmarks.report;

import io.github.nccl4j.benchmarks.measure.Sample;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;

/** Bus bandwidth over size as SVG, with a panel for each section. */
final class Plot {
    private static final int COLUMNS = 3;
    private static final int WIDTH = 400;
    private static final int HEIGHT = 270;
    private static final int LEFT = 52;
    private static final int RIGHT = 372;
    private static final int TOP = 34;
    private static final int BOTTOM = 236;
    private static final int GRID_LINES = 4;

    /** Okabe and Ito's colours, which stay apart for the colour-blind. */
    private static final List<String> COLOURS =
            List.of("#0072b2", "#d55e00", "#e69f00", "#009e73", "#cc79a7", "#56b4e9");

    private final StringBuilder svg = new StringBuilder();

    private Plot() {}

    static String of(Results results) {
        List<Curves> panels = results.sections().stream()
                .flatMap(section -> Curves.of(section).stream())
                .toList();
        Plot plot = new Plot();
        plot.add(
                "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' font-family='sans-serif' font-size='11'>",
                WIDTH * Math.clamp(panels.size(), 1, COLUMNS),
                HEIGHT * Math.max(1, Math.ceilDiv(panels.size(), COLUMNS)));
        plot.add("<rect width='100%%' height='100%%' fill='white'/>");
        for (int index = 0; index < panels.size(); index++) {
            plot.add("<g transform='translate(%d %d)'>", WIDTH * (index % COLUMNS), HEIGHT * (index / COLUMNS));
            plot.panel(panels.get(index));
            plot.add("</g>");
        }
        return plot.svg + "</svg>\n";
    }

    private void panel(Curves curves) {
        List<Long> sizes = curves.sizes();
        double most = curves.bySubject().values().stream()
                .flatMap(curve -> curve.values().stream())
                .mapToDouble(Sample::busbw)
                .max()
                .orElseThrow();
        double decade = Math.pow(10, Math.floor(Math.log10(most / GRID_LINES)));
        double step = Math.ceil(most / GRID_LINES / decade) * decade;
        add("<text x='8' y='18' font-weight='bold'>%s</text>", Markdown.plain(curves.title()));
        add(
                "<text transform='translate(14 %d) rotate(-90)' text-anchor='middle'>busbw, GB/s</text>",
                (TOP + BOTTOM) / 2);
        for (int line = 0; line <= GRID_LINES; line++) {
            double y = y(line * step, step);
            add("<path d='M%d %.1fH%d' stroke='#ddd'/>", LEFT, y, RIGHT);
            add("<text x='%d' y='%.1f' text-anchor='end'>%s</text>", LEFT - 4, y + 4, Markdown.number(line * step));
        }
        for (int index = sizes.size() - 1; index >= 0; index -= Math.ceilDiv(sizes.size(), 5)) {
            add(
                    "<text x='%.1f' y='%d' text-anchor='middle'>%s</text>",
                    x(sizes.get(index), sizes), BOTTOM + 16, Markdown.size(sizes.get(index)));
        }
        int index = 0;
        for (Map.Entry<String, Map<Long, Sample>> curve : curves.bySubject().entrySet()) {
            String colour = COLOURS.get(index++ % COLOURS.size());
            StringJoiner points = new StringJoiner(" ");
            for (Sample sample : curve.getValue().values()) {
                double x = x(sample.bytes(), sizes);
                double y = y(sample.busbw(), step);
                points.add(Math.round(x) + "," + Math.round(y));
                add("<circle cx='%.0f' cy='%.0f' r='2.5' fill='%s'/>", x, y, colour);
            }
            add("<polyline points='%s' fill='none' stroke='%s' stroke-width='1.5'/>", points, colour);
            add(
                    "<text x='%d' y='%d' fill='%s'>%s</text>",
                    LEFT + 8, TOP + 14 * index, colour, Markdown.plain(curve.getKey()));
        }
    }

    private static double x(long bytes, List<Long> sizes) {
        double span = Math.log((double) sizes.getLast() / (double) sizes.getFirst());
        return LEFT + (RIGHT - LEFT) * (span == 0 ? 0.5 : Math.log((double) bytes / (double) sizes.getFirst()) / span);
    }

    private static double y(double busbw, double step) {
        return BOTTOM - (BOTTOM - TOP) * busbw / (step * GRID_LINES);
    }

    @SuppressWarnings("AnnotateFormatMethod") // the annotation is not on the class path
    private void add(String format, Object... values) {
        svg.append(String.format(Locale.ROOT, format, values)).append('\n');
    }
}
