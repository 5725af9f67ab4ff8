package io.github.nccl4j.profile;

import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.spi.Profiler.Call;
import io.github.nccl4j.spi.Profiler.Observer;
import io.github.nccl4j.spi.Profiler.Rank;
import io.github.nccl4j.spi.Profiler.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/** The profiler {@code prometheus}: a file of metrics for each rank, as node_exporter's textfile collector reads them. */
final class Prometheus implements Observer {
    /** Goes up when a metric or a label is removed or changes its meaning. */
    private static final int VERSION = 1;

    /** Sizes are rounded up to a power of two, which bounds the number of series. */
    private record SizeClass(String operation, long size) {
        static final Comparator<SizeClass> ORDER =
                Comparator.comparing(SizeClass::operation).thenComparingLong(SizeClass::size);

        static SizeClass of(Call call) {
            return new SizeClass(
                    call.operation(), call.bytes() <= 1 ? call.bytes() : Long.highestOneBit(call.bytes() - 1) << 1);
        }
    }

    private static final class Sums {
        long operations;
        long bytes;
        double busBytes;
        long nanos;

        void add(Run run) {
            operations++;
            bytes += run.call().bytes();
            busBytes += run.call().busBytes();
            nanos += run.nanos();
        }

        double perSecond(double amount) {
            return nanos > 0 ? amount * 1e9 / nanos : 0;
        }
    }

    private final Rank rank;
    private final Path file;
    private final String labels;
    private final Map<SizeClass, Sums> totals = new TreeMap<>(SizeClass.ORDER);

    /** Since the file was last written, and in the last period in which each series had any. */
    private final Map<SizeClass, Sums> fresh = new TreeMap<>(SizeClass.ORDER);

    private final Map<SizeClass, Sums> latest = new TreeMap<>(SizeClass.ORDER);
    private long lost;
    private boolean failed;
    private boolean closed;

    Prometheus(Rank rank) {
        this.rank = rank;
        this.file = ProfileNames.file("nccl4j", rank, ".prom");
        // No label holds a user's text, so none needs escaping.
        this.labels = "communicator=\"" + rank.communicator() + "\",rank=\"" + rank.rank() + "\"";
    }

    @Override
    public void ended(Run run) {
        if (run.completed()) {
            SizeClass series = SizeClass.of(run.call());
            totals.computeIfAbsent(series, _ -> new Sums()).add(run);
            fresh.computeIfAbsent(series, _ -> new Sums()).add(run);
        }
    }

    @Override
    public void lost(long count) {
        lost += count;
    }

    @Override
    public void failed(CommunicationException failure) {
        failed = true;
    }

    @Override
    public void closed() throws IOException {
        closed = true;
        flush();
    }

    /** Replaces the file in one step, so that a scrape never sees half of it. */
    @Override
    public void flush() throws IOException {
        latest.putAll(fresh);
        fresh.clear();
        Path draft = file.resolveSibling(file.getFileName() + ".tmp");
        try {
            Files.writeString(draft, text());
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    private String text() {
        String info = ",ranks=\"" + rank.size() + "\",engine=\"" + rank.plan().engine() + "\",memory=\""
                + rank.plan().memory() + "\",format_version=\"" + VERSION + "\"";
        return single("communicator_info", "What the rank runs on.", info, 1)
                + single("communicator_open", "1 until the rank is closed.", "", closed ? 0 : 1)
                + single("communicator_failed", "1 once the communicator has failed.", "", failed ? 1 : 0)
                + single("lost_records_total", "Operations and proxy steps that were not recorded.", "", lost)
                + each("operations_total", "Operations that completed.", totals, sums -> sums.operations)
                + each("operation_bytes_total", "Their sizes.", totals, sums -> sums.bytes)
                + each("operation_bus_bytes_total", "Their sizes times the bus factor.", totals, sums -> sums.busBytes)
                + each("operation_seconds_total", "Their times from start to end.", totals, sums -> sums.nanos / 1e9)
                + each(
                        "algbw_bytes_per_second",
                        "Algorithm bandwidth in the last second that had such operations.",
                        latest,
                        sums -> sums.perSecond((double) sums.bytes))
                + each(
                        "busbw_bytes_per_second",
                        "Bus bandwidth in the last second that had such operations.",
                        latest,
                        sums -> sums.perSecond(sums.busBytes));
    }

    private String single(String metric, String help, String moreLabels, long value) {
        return header(metric, help) + sample(metric, moreLabels, value);
    }

    private String each(String metric, String help, Map<SizeClass, Sums> all, Function<Sums, Number> value) {
        StringBuilder text = new StringBuilder(header(metric, help));
        all.forEach((series, sums) -> text.append(sample(
                metric,
                ",operation=\"" + series.operation() + "\",size=\"" + series.size() + "\"",
                value.apply(sums))));
        return text.toString();
    }

    private static String header(String metric, String help) {
        return "# HELP nccl4j_" + metric + " " + help + "\n# TYPE nccl4j_" + metric
                + (metric.endsWith("_total") ? " counter\n" : " gauge\n");
    }

    private String sample(String metric, String moreLabels, Number value) {
        return "nccl4j_" + metric + "{" + labels + moreLabels + "} " + value + "\n";
    }
}
