package io.github.nccl4j.cli.tune;

import io.github.nccl4j.cli.tune.TuneSettings.Range;
import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.spi.Tuner.Advisor;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.spi.Tuner.Collective;
import io.github.nccl4j.tuning.SwitchableAdvisor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Finds a range's choice. The best of many candidates is partly the luckiest, so it must then beat the default in
 * measurements of its own.
 */
record ChoiceSearch(ChoiceTimer timer, Tuner.Rank bounds, long sampleNanos) {
    /** About how many timings a range takes, with its verification. */
    static final int SAMPLES = 240;

    private static final int ROUNDS = 5;
    private static final int PAIRS = 15;
    private static final int PAIRS_TO_WIN = 12;
    private static final double CLEAR_WIN = 0.95;

    /** A candidate must be this much ahead to displace the one before it, and is dropped when this far behind. */
    private static final double AHEAD = 0.98;

    private static final double BEHIND = 1.25;

    /** Fewer than a stream's queue holds. */
    private static final int MAX_CALLS = 500;

    /** Medians over pairs of timings, in each of which the two ran one after the other. */
    record PairedTimes(double defaultNanos, double tunedNanos, double ratio, long wins) {}

    /** The choice for the range from {@code minBytes} on, and how it did at the range's top. */
    record Selected(Choice choice, long minBytes, double ratio) {}

    Selected search(Range range) {
        Choice best = bestCandidate(range);
        Selected none = new Selected(Choice.DEFAULT, range.minBytes(), 1);
        if (best.equals(Choice.DEFAULT)) {
            return none;
        }
        Advisor advisor = SwitchableAdvisor.always(best);
        PairedTimes top = compare(advisor, range.collective(), range.top());
        if (top.ratio() > CLEAR_WIN || top.wins() < PAIRS_TO_WIN) {
            return none;
        }
        // The row reaches down only as far as the choice is seen to do no harm.
        long from = range.top();
        for (long bytes : new long[] {range.at(2), range.at(0)}) {
            if (bytes < from && compare(advisor, range.collective(), bytes).ratio() > AHEAD) {
                return new Selected(best, from, top.ratio());
            }
            from = bytes;
        }
        return new Selected(best, range.minBytes(), top.ratio());
    }

    /** Varies the channels, then the slices, then the threads, each time from the best so far. */
    private Choice bestCandidate(Range range) {
        int calls = calls(range.collective(), range.top());
        ToDoubleFunction<Choice> time =
                choice -> timer.time(SwitchableAdvisor.always(choice), range.collective(), range.top(), calls);
        int most = bounds.maxChannels();
        IntStream channels =
                most > 1 ? IntStream.concat(halvings(most, 1), IntStream.of(most * 3 / 4)) : IntStream.empty();
        Choice spread = fastest(time, Choice.DEFAULT, channels.mapToObj(count -> new Choice(count, 0, 0)));
        IntStream slices = halvings(bounds.maxSliceBytes() / 2, 1024).filter(slice -> slice < range.top());
        Choice sliced = fastest(time, spread, slices.mapToObj(slice -> new Choice(spread.channels(), 0, slice & -128)));
        IntStream threads = IntStream.iterate(bounds.maxThreads() - 64, count -> count > 0, count -> count - 64);
        return fastest(
                time, sliced, threads.mapToObj(count -> new Choice(sliced.channels(), count, sliced.sliceBytes())));
    }

    private static IntStream halvings(int from, int downTo) {
        return IntStream.iterate(from, value -> value >= downTo, value -> value / 2);
    }

    private static Choice fastest(ToDoubleFunction<Choice> time, Choice best, Stream<Choice> candidates) {
        Map<Choice, List<Double>> times = new LinkedHashMap<>();
        List<Double> bestTimes = new ArrayList<>();
        times.put(best, bestTimes);
        candidates.forEach(choice -> times.putIfAbsent(choice, new ArrayList<>()));
        for (int round = 0; round < ROUNDS && times.size() > 1; round++) {
            times.forEach((choice, own) -> own.add(time.applyAsDouble(choice)));
            double limit = BEHIND * Collections.min(bestTimes);
            times.values().removeIf(own -> Collections.min(own) > limit);
        }
        return times.entrySet().stream()
                .filter(entry -> times.size() > 1 && median(entry.getValue()) < AHEAD * median(bestTimes))
                .min(Comparator.comparingDouble(entry -> median(entry.getValue())))
                .map(Map.Entry::getKey)
                .orElse(best);
    }

    /** Times the advisor against the default, which take turns to go first, and checks its result. */
    PairedTimes compare(Advisor advisor, Collective collective, long bytes) {
        timer.check(advisor, collective, bytes);
        int calls = calls(collective, bytes);
        List<Double> plain = new ArrayList<>();
        List<Double> tuned = new ArrayList<>();
        List<Double> ratios = new ArrayList<>();
        for (int pair = 0; pair < PAIRS; pair++) {
            for (int turn = pair; turn < pair + 2; turn++) {
                boolean ours = turn % 2 == 0;
                (ours ? tuned : plain)
                        .add(timer.time(ours ? advisor : SwitchableAdvisor.DEFAULT, collective, bytes, calls));
            }
            ratios.add(tuned.getLast() / plain.getLast());
        }
        long wins = ratios.stream().filter(ratio -> ratio < 1).count();
        return new PairedTimes(median(plain), median(tuned), median(ratios), wins);
    }

    /** Returns how many calls fill a timing. One call alone overstates the time of many. */
    private int calls(Collective collective, long bytes) {
        int calls = 1;
        for (int guess = 0; guess < 2; guess++) {
            double nanos = timer.time(SwitchableAdvisor.DEFAULT, collective, bytes, calls);
            calls = Math.clamp((long) (sampleNanos / nanos), 1, MAX_CALLS);
        }
        return calls;
    }

    private static double median(List<Double> values) {
        return values.stream().sorted().toList().get(values.size() / 2);
    }
}
