package io.github.nccl4j.control;

import io.github.nccl4j.wire.Loop;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Tells two other ranks each second that this one is there and what it last did, so that they can speak for it once it
 * cannot. A beat that fails to come is evidence for a diagnosis and never fails a job. Used under the loop's lock.
 */
final class Heartbeats {
    private static final Duration PERIOD = Duration.ofSeconds(1);

    private record Heard(Vitals vitals, long nanoTime) {}

    private final Loop loop;
    private final Badge badge;
    private final Links links;
    private final Map<Integer, Heard> heard = new HashMap<>();

    Heartbeats(Loop loop, Badge badge, Links links) {
        this.loop = loop;
        this.badge = badge;
        this.links = links;
    }

    /** The next rank, and a distant one, which is unlikely to be lost with this rank's host. Both are neighbours. */
    private Stream<Integer> strides() {
        return Stream.of(1, Math.max(2, Integer.highestOneBit(badge.size() / 2)))
                .filter(stride -> stride < badge.size());
    }

    /** Returns the ranks whose beats come here. */
    Stream<Integer> wards() {
        return strides().map(stride -> badge.ahead(-stride));
    }

    /** Beats until the links are closed. */
    void start(Supplier<Vitals> own) {
        loop.after(PERIOD, () -> {
            if (!links.isClosing()) {
                Message beat = new Message.Beat(own.get().brief(0));
                strides().forEach(stride -> links.offer(badge.ahead(stride), beat));
                start(own);
            }
        });
    }

    void heard(int rank, Vitals vitals) {
        heard.put(rank, new Heard(vitals.brief(0), System.nanoTime()));
    }

    /** Returns the rank in this state, with the last that was heard from it. */
    Standing lastOf(int rank, Standing.State state) {
        Heard last = heard.get(rank);
        if (last == null) {
            return Standing.of(rank, state);
        }
        long millis = (System.nanoTime() - last.nanoTime()) / 1_000_000;
        return new Standing(rank, state, last.vitals().brief(millis), millis);
    }
}
