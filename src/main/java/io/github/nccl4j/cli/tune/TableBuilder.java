package io.github.nccl4j.cli.tune;

import io.github.nccl4j.cli.tune.ChoiceSearch.PairedTimes;
import io.github.nccl4j.cli.tune.ChoiceSearch.Selected;
import io.github.nccl4j.cli.tune.TuneSettings.Range;
import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.spi.Tuner.Advisor;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.text.Text;
import io.github.nccl4j.tuning.Choices;
import io.github.nccl4j.tuning.CommunicatorShape;
import io.github.nccl4j.tuning.Rule;
import io.github.nccl4j.tuning.SwitchableAdvisor;
import io.github.nccl4j.tuning.TableFile;
import io.github.nccl4j.tuning.TableFile.TableRow;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SequencedMap;

/** One rank's way from the settings to a table: warm up, search each range, and verify the table as it will be read. */
final class TableBuilder {
    /** Past the number of calls at which HotSpot's optimising compiler takes a method. */
    private static final int JIT_CALLS = 40_000;

    /** The warm-up gets at most one in so many parts of the time. */
    private static final int JIT_SHARE = 5;

    private static final int JIT_BATCH = 100;
    private static final long JIT_BYTES = 64L << 10;

    private final ChoiceTimer timer;
    private final Tuner.Rank rank;
    private final TuneSettings settings;
    private final String note;
    private final PrintStream out;
    private final List<Range> ranges;
    private final ChoiceSearch search;
    private final List<TableRow> entries = new ArrayList<>();
    private final DoubleSummaryStatistics changed = new DoubleSummaryStatistics();
    private final DoubleSummaryStatistics unchanged = new DoubleSummaryStatistics();

    TableBuilder(ChoiceTimer timer, Tuner.Rank rank, TuneSettings settings, String note, PrintStream out) {
        this.timer = timer;
        this.rank = rank;
        this.settings = settings;
        this.note = note;
        this.out = out;
        this.ranges = settings.ranges(rank.size());
        long nanos = settings.budget().toNanos() / JIT_SHARE * (JIT_SHARE - 1);
        this.search = new ChoiceSearch(timer, rank, nanos / ranges.size() / ChoiceSearch.SAMPLES);
    }

    /** Returns the table's text. */
    String run() {
        print("# %s: %s%n# warming up%n", note, CommunicatorShape.of(rank));
        warmUp();
        for (Range range : ranges) {
            Selected selected = search.search(range);
            entries.add(new TableRow(rule(range, selected.minBytes(), selected.choice()), 0, 0, note));
            print(
                    "# [%d/%d] %s up to %,d bytes: %s%n",
                    entries.size(),
                    ranges.size(),
                    Text.name(range.collective()),
                    range.maxBytes(),
                    Choices.describe(selected.choice())
                            + (selected.choice().equals(Choice.DEFAULT)
                                    ? ""
                                    : String.format(Locale.ROOT, " (%.2f of the default's time)", selected.ratio())));
        }
        print("#%n# verifying the table, with new measurements%n");
        print(
                "# %-14s %12s %12s %12s %14s  %s%n",
                "collective", "bytes", "default us", "tuned us", "tuned/default", "choice");
        for (int index = 0; index < ranges.size(); index++) {
            verify(index);
        }
        summarise("where the table differs from the default", changed);
        summarise("where it does not, which shows the noise", unchanged);
        return TableFile.format(entries);
    }

    /** Counts the time in the calls, which all ranks agree on, and not the clock's. */
    private void warmUp() {
        List<Range> small = ranges.stream()
                .filter(range ->
                        range.top() <= Math.max(JIT_BYTES, settings.minBytes()) || range.equals(ranges.getFirst()))
                .toList();
        List<Advisor> advisors = List.of(
                SwitchableAdvisor.DEFAULT,
                SwitchableAdvisor.always(new Choice(1, 0, 0)),
                SwitchableAdvisor.always(new Choice(0, rank.maxThreads(), 4096)));
        double left = (double) settings.budget().toNanos() / JIT_SHARE;
        for (int round = 0, calls = 0; calls < JIT_CALLS && left > 0; round++) {
            Range range = small.get(round / advisors.size() % small.size());
            int batch = Math.clamp(calls / 4, 1, JIT_BATCH);
            left -= batch * timer.time(advisors.get(round % advisors.size()), range.collective(), range.top(), batch);
            calls += batch;
        }
    }

    private Rule rule(Range range, long minBytes, Choice choice) {
        return new Rule(CommunicatorShape.of(rank), range.collective(), minBytes, range.maxBytes(), choice);
    }

    /** Measures at the range's top, and at a size that the search has not seen. A row that loses at either is taken back. */
    private void verify(int index) {
        Range range = ranges.get(index);
        Rule rule = entries.get(index).rule();
        Advisor table =
                TableFile.parse("the new table", TableFile.format(entries)).opened(rank);
        SequencedMap<Long, PairedTimes> measured = new LinkedHashMap<>();
        for (long bytes : List.of(range.at(rule.minBytes() == range.minBytes() ? 1 : 3), range.top())) {
            measured.computeIfAbsent(bytes, _ -> search.compare(table, range.collective(), bytes));
        }
        for (Map.Entry<Long, PairedTimes> at : measured.entrySet()) {
            if (!table.choose(range.collective(), at.getKey()).equals(Choice.DEFAULT)
                    && at.getValue().ratio() > 1) {
                print(
                        "# %s took %.3f of the default's time at %,d bytes, so that row goes back to the default%n",
                        Choices.describe(rule.choice()), at.getValue().ratio(), at.getKey());
                entries.set(index, new TableRow(rule(range, range.minBytes(), Choice.DEFAULT), 0, 0, note));
                verify(index);
                return;
            }
        }
        measured.forEach((bytes, times) -> {
            Choice choice = table.choose(range.collective(), bytes);
            (choice.equals(Choice.DEFAULT) ? unchanged : changed).accept(times.ratio());
            print(
                    "  %-14s %12d %12.2f %12.2f %14.3f  %s%n",
                    Text.name(range.collective()),
                    bytes,
                    times.defaultNanos() / 1e3,
                    times.tunedNanos() / 1e3,
                    times.ratio(),
                    Choices.describe(choice));
        });
        PairedTimes top = measured.lastEntry().getValue();
        entries.set(index, new TableRow(rule, top.defaultNanos() / 1e3, top.tunedNanos() / 1e3, note));
    }

    private void summarise(String where, DoubleSummaryStatistics ratios) {
        if (ratios.getCount() > 0) {
            print(
                    "# tuned/default is %.3f to %.3f at the %d sizes %s%n",
                    ratios.getMin(), ratios.getMax(), ratios.getCount(), where);
        }
    }

    @SuppressWarnings("AnnotateFormatMethod") // the annotation is Error Prone's, which is no dependency
    private void print(String format, Object... values) {
        out.print(String.format(Locale.ROOT, format, values));
        out.flush();
    }
}
