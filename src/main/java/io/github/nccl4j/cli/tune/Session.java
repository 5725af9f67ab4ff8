package io.github.nccl4j.cli.tune;

import io.github.nccl4j.cli.tune.Goal.Range;
import io.github.nccl4j.cli.tune.Search.Duel;
import io.github.nccl4j.cli.tune.Search.Verdict;
import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.spi.Tuner.Advisor;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.tuning.Choices;
import io.github.nccl4j.tuning.CommunicatorShape;
import io.github.nccl4j.tuning.Rule;
import io.github.nccl4j.tuning.SwitchableAdvisor;
import io.github.nccl4j.tuning.TableFile;
import io.github.nccl4j.tuning.TableFile.Entry;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.stream.LongStream;

/** One rank's way from a goal to a table: warm up, search each range, and verify the table as it will be read. */
final class Session {
    /** Past the number of calls at which HotSpot's optimising compiler takes a method. */
    private static final int JIT_CALLS = 40_000;

    /** The warm-up gets at most one in so many parts of the time. */
    private static final int JIT_SHARE = 5;

    private static final int JIT_BATCH = 100;
    private static final long JIT_BYTES = 64L << 10;

    private final Gauge gauge;
    private final Tuner.Rank rank;
    private final Goal goal;
    private final String note;
    private final PrintStream out;
    private final List<Range> ranges;
    private final Search search;
    private final List<Entry> entries = new ArrayList<>();
    private final DoubleSummaryStatistics changed = new DoubleSummaryStatistics();
    private final DoubleSummaryStatistics unchanged = new DoubleSummaryStatistics();

    Session(Gauge gauge, Tuner.Rank rank, Goal goal, String note, PrintStream out) {
        this.gauge = gauge;
        this.rank = rank;
        this.goal = goal;
        this.note = note;
        this.out = out;
        this.ranges = goal.ranges(rank.size());
        long nanos = goal.budget().toNanos() / JIT_SHARE * (JIT_SHARE - 1);
        this.search = new Search(gauge, rank, nanos / ranges.size() / Search.SAMPLES);
    }

    /** Returns the table's text. */
    String run() {
        print("# %s: %s%n# warming up%n", note, CommunicatorShape.of(rank));
        warmUp();
        for (Range range : ranges) {
            Verdict verdict = search.search(range);
            entries.add(new Entry(rule(range, verdict.minBytes(), verdict.choice()), 0, 0, note));
            print(
                    "# [%d/%d] %s up to %,d bytes: %s%n",
                    entries.size(),
                    ranges.size(),
                    TableFile.name(range.collective()),
                    range.maxBytes(),
                    Choices.describe(verdict.choice())
                            + (verdict.choice().equals(Choice.DEFAULT)
                                    ? ""
                                    : String.format(Locale.ROOT, " (%.2f of the default's time)", verdict.ratio())));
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
                .filter(range -> range.top() <= Math.max(JIT_BYTES, goal.minBytes()) || range.equals(ranges.getFirst()))
                .toList();
        List<Advisor> advisors = List.of(
                SwitchableAdvisor.DEFAULT,
                SwitchableAdvisor.always(new Choice(1, 0, 0)),
                SwitchableAdvisor.always(new Choice(0, rank.maxThreads(), 4096)));
        double left = (double) goal.budget().toNanos() / JIT_SHARE;
        for (int round = 0, calls = 0; calls < JIT_CALLS && left > 0; round++) {
            Range range = small.get(round / advisors.size() % small.size());
            int batch = Math.clamp(calls / 4, 1, JIT_BATCH);
            left -= batch * gauge.time(advisors.get(round % advisors.size()), range.collective(), range.top(), batch);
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
        long[] sizes = LongStream.of(range.at(rule.minBytes() == range.minBytes() ? 1 : 3), range.top())
                .distinct()
                .toArray();
        List<Duel> duels = LongStream.of(sizes)
                .mapToObj(bytes -> search.duel(table, range.collective(), bytes))
                .toList();
        List<Choice> choices = LongStream.of(sizes)
                .mapToObj(bytes -> table.choose(range.collective(), bytes))
                .toList();
        for (int at = 0; at < sizes.length; at++) {
            if (!choices.get(at).equals(Choice.DEFAULT) && duels.get(at).ratio() > 1) {
                print(
                        "# %s took %.3f of the default's time at %,d bytes, so that row goes back to the default%n",
                        Choices.describe(rule.choice()), duels.get(at).ratio(), sizes[at]);
                entries.set(index, new Entry(rule(range, range.minBytes(), Choice.DEFAULT), 0, 0, note));
                verify(index);
                return;
            }
        }
        for (int at = 0; at < sizes.length; at++) {
            Duel duel = duels.get(at);
            (choices.get(at).equals(Choice.DEFAULT) ? unchanged : changed).accept(duel.ratio());
            print(
                    "  %-14s %12d %12.2f %12.2f %14.3f  %s%n",
                    TableFile.name(range.collective()),
                    sizes[at],
                    duel.defaultNanos() / 1e3,
                    duel.tunedNanos() / 1e3,
                    duel.ratio(),
                    Choices.describe(choices.get(at)));
        }
        Duel top = duels.getLast();
        entries.set(index, new Entry(rule, top.defaultNanos() / 1e3, top.tunedNanos() / 1e3, note));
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
