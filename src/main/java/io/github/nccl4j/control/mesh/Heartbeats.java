package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.failure.RankSnapshot;
import io.github.nccl4j.control.failure.RankStatus;
import io.github.nccl4j.wire.EventLoop;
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

    private record Heard(RankSnapshot snapshot, long nanoTime) {}

    private final EventLoop loop;
    private final RankIdentity identity;
    private final ControlLinks links;
    private final Map<Integer, Heard> heard = new HashMap<>();

    Heartbeats(EventLoop loop, RankIdentity identity, ControlLinks links) {
        this.loop = loop;
        this.identity = identity;
        this.links = links;
    }

    /** The next rank, and a distant one, which is unlikely to be lost with this rank's host. Both are neighbours. */
    private Stream<Integer> strides() {
        return Stream.of(1, Math.max(2, Integer.highestOneBit(identity.size() / 2)))
                .filter(stride -> stride < identity.size());
    }

    /** Returns the ranks whose beats come here. */
    Stream<Integer> senders() {
        return strides().map(stride -> identity.ahead(-stride));
    }

    /** Beats until the links are closed. */
    void start(Supplier<RankSnapshot> own) {
        loop.after(PERIOD, () -> {
            if (!links.isClosing()) {
                Message beat = new Message.Beat(own.get().brief(0));
                strides().forEach(stride -> links.offer(identity.ahead(stride), beat));
                start(own);
            }
        });
    }

    void heard(int rank, RankSnapshot snapshot) {
        heard.put(rank, new Heard(snapshot.brief(0), System.nanoTime()));
    }

    /** Returns the rank in this state, with the last that was heard from it. */
    RankStatus lastOf(int rank, RankStatus.Liveness state) {
        Heard last = heard.get(rank);
        if (last == null) {
            return RankStatus.of(rank, state);
        }
        long millis = (System.nanoTime() - last.nanoTime()) / 1_000_000;
        return new RankStatus(rank, state, last.snapshot().brief(millis), millis);
    }
}
