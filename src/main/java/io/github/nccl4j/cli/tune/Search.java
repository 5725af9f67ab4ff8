package io.github.nccl4j.cli.tune;

import io.github.nccl4j.cli.tune.Goal.Range;
import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.spi.Tuner.Advisor;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.spi.Tuner.Collective;
import io.github.nccl4j.tuning.SwitchableAdvisor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Finds a range's choice. The best of many candidates is partly the luckiest, so it must then beat the default in
 * measurements of its own.
 */
final class Search {
    /** About how many timings a range takes, with its verification. */
    static final int SAMPLES = 240;

    private static final int HEATS = 5;
    private static final int PAIRS = 15;
    private static final int PAIRS_TO_WIN = 12;
    private static final double CLEAR_WIN = 0.95;

    /** A candidate must be this much ahead to displace the one before it, and leaves the heats when this far behind. */
    private static final double AHEAD = 0.98;

    private static final double BEHIND = 1.25;

    /** Fewer than a stream's queue holds. */
    private static final int MAX_CALLS = 500;

    /** Medians over pairs of timings, in each of which the two ran one after the other. */
    record Duel(double defaultNanos, double tunedNanos, double ratio, long wins) {}

    /** The choice for the range from {@code minBytes} on, and how it did at the range's top. */
    record Verdict(Choice choice, long minBytes, double ratio) {}

    private final Gauge gauge;
    private final Tuner.Rank bounds;
    private final long sampleNanos;

    Search(Gauge gauge, Tuner.Rank bounds, long sampleNanos) {
        this.gauge = gauge;
        this.bounds = bounds;
        this.sampleNanos = sampleNanos;
    }

    Verdict search(Range range) {
        Choice best = favourite(range);
        Verdict none = new Verdict(Choice.DEFAULT, range.minBytes(), 1);
        if (best.equals(Choice.DEFAULT)) {
            return none;
        }
        Advisor advisor = SwitchableAdvisor.always(best);
        Duel top = duel(advisor, range.collective(), range.top());
        if (top.ratio() > CLEAR_WIN || top.wins() < PAIRS_TO_WIN) {
            return none;
        }
        // The row reaches down only as far as the choice is seen to do no harm.
        long from = range.top();
        for (long bytes : new long[] {range.at(2), range.at(0)}) {
            if (bytes < from && duel(advisor, range.collective(), bytes).ratio() > AHEAD) {
                return new Verdict(best, from, top.ratio());
            }
            from = bytes;
        }
        return new Verdict(best, range.minBytes(), top.ratio());
    }

    /** Varies the channels, then the slices, then the threads, each time from the best so far. */
    private Choice favourite(Range range) {
        int calls = calls(range.collective(), range.top());
        int most = bounds.maxChannels();
        Choice spread = heats(
                range,
                calls,
                Choice.DEFAULT,
                IntStream.concat(halvings(most, 1), IntStream.of(most * 3 / 4))
                        .filter(channels -> most > 1)
                        .mapToObj(channels -> new Choice(channels, 0, 0)));
        Choice sliced = heats(
                range,
                calls,
                spread,
                halvings(bounds.maxSliceBytes() / 2, 1024)
                        .filter(slice -> slice < range.top())
                        .mapToObj(slice -> new Choice(spread.channels(), 0, slice & -128)));
        return heats(
                range,
                calls,
                sliced,
                IntStream.iterate(bounds.maxThreads() - 64, threads -> threads > 0, threads -> threads - 64)
                        .mapToObj(threads -> new Choice(sliced.channels(), threads, sliced.sliceBytes())));
    }

    private static IntStream halvings(int from, int downTo) {
        return IntStream.iterate(from, value -> value >= downTo, value -> value / 2);
    }

    private Choice heats(Range range, int calls, Choice holder, Stream<Choice> challengers) {
        Map<Choice, List<Double>> times = new LinkedHashMap<>();
        List<Double> holders = new ArrayList<>();
        times.put(holder, holders);
        challengers.forEach(choice -> times.putIfAbsent(choice, new ArrayList<>()));
        for (int heat = 0; heat < HEATS && times.size() > 1; heat++) {
            times.forEach((choice, own) ->
                    own.add(gauge.time(SwitchableAdvisor.always(choice), range.collective(), range.top(), calls)));
            double limit = BEHIND * Collections.min(holders);
            times.values().removeIf(own -> Collections.min(own) > limit);
        }
        return times.entrySet().stream()
                .filter(entry -> times.size() > 1 && median(entry.getValue()) < AHEAD * median(holders))
                .min(Comparator.comparingDouble(entry -> median(entry.getValue())))
                .map(Map.Entry::getKey)
                .orElse(holder);
    }

    /** Times the advisor against the default, which take turns to go first, and checks its result. */
    Duel duel(Advisor advisor, Collective collective, long bytes) {
        gauge.check(advisor, collective, bytes);
        int calls = calls(collective, bytes);
        double[] plain = new double[PAIRS];
        double[] tuned = new double[PAIRS];
        double[] ratios = new double[PAIRS];
        for (int pair = 0; pair < PAIRS; pair++) {
            for (int turn = pair; turn < pair + 2; turn++) {
                boolean ours = turn % 2 == 0;
                (ours ? tuned : plain)[pair] =
                        gauge.time(ours ? advisor : SwitchableAdvisor.DEFAULT, collective, bytes, calls);
            }
            ratios[pair] = tuned[pair] / plain[pair];
        }
        long wins = DoubleStream.of(ratios).filter(ratio -> ratio < 1).count();
        return new Duel(median(plain), median(tuned), median(ratios), wins);
    }

    /** Returns how many calls fill a timing. One call alone overstates the time of many. */
    private int calls(Collective collective, long bytes) {
        int calls = 1;
        for (int guess = 0; guess < 2; guess++) {
            calls = Math.clamp(
                    (long) (sampleNanos / gauge.time(SwitchableAdvisor.DEFAULT, collective, bytes, calls)),
                    1,
                    MAX_CALLS);
        }
        return calls;
    }

    private static double median(List<Double> values) {
        return median(values.stream().mapToDouble(Double::doubleValue).toArray());
    }

    private static double median(double[] values) {
        return Arrays.stream(values).sorted().toArray()[values.length / 2];
    }
}
