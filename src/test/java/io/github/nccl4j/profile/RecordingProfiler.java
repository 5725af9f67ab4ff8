package io.github.nccl4j.profile;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.spi.Profiler;
import io.github.nccl4j.testing.Eventually;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A profiler that keeps all it hears of one communicator. */
class RecordingProfiler implements Profiler {
    private final Map<Integer, Heard> ranks = new ConcurrentHashMap<>();

    /** Read it once it is closed. */
    static class Heard implements Observer {
        final Rank rank;
        final List<Call> enqueued = new ArrayList<>();
        final List<Long> starts = new ArrayList<>();
        final List<Run> runs = new ArrayList<>();
        final List<ProxyStep> steps = new ArrayList<>();
        final List<CommunicationException> failures = new ArrayList<>();
        final List<String> outOfOrder = new ArrayList<>();
        long lost;
        volatile int started;
        volatile boolean closed;

        Heard(Rank rank) {
            this.rank = rank;
        }

        @Override
        public void enqueued(Call call) {
            enqueued.add(call);
        }

        @Override
        public void started(Call call, long startNanos) {
            if (starts.size() >= enqueued.size()) {
                outOfOrder.add("started before it was enqueued: " + call);
            }
            starts.add(startNanos);
            started = starts.size();
        }

        @Override
        public void ended(Run run) {
            if (runs.size() >= starts.size() || starts.get(runs.size()) != run.startNanos()) {
                outOfOrder.add("ended without its start: " + run);
            }
            runs.add(run);
        }

        @Override
        public void proxyStep(ProxyStep step) {
            steps.add(step);
        }

        @Override
        public void lost(long count) {
            lost += count;
        }

        @Override
        public void failed(CommunicationException failure) {
            failures.add(failure);
        }

        @Override
        public void closed() {
            closed = true;
        }

        /** Holds what is true of every rank that lost nothing, between two times of {@link #now}. */
        void assertWhole(long from, long to) {
            assertThat(outOfOrder).isEmpty();
            assertThat(lost).isZero();
            assertThat(runs.stream().map(Run::call))
                    .containsExactlyElementsOf(
                            enqueued.stream().filter(call -> !call.captured()).toList());
            // Two readings of the time of day, and a device's clock, agree only so far.
            long slack = 5_000_000;
            Run last = null;
            for (Run run : runs) {
                assertThat(run.call().enqueueNanos()).isBetween(from - slack, run.startNanos());
                assertThat(run.endNanos()).isBetween(run.startNanos(), to + slack);
                if (last != null && !(run.call().fused() > 1 && run.startNanos() == last.startNanos())) {
                    assertThat(run.startNanos()).isGreaterThanOrEqualTo(last.endNanos());
                }
                last = run;
            }
        }
    }

    static long now() {
        return ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now());
    }

    @Override
    public Observer opened(Rank rank) {
        Heard heard = new Heard(rank);
        ranks.put(rank.rank(), heard);
        return heard;
    }

    void awaitStarted(int rank, int operations) {
        Eventually.await(
                "rank " + rank + " to start", () -> ranks.containsKey(rank) && ranks.get(rank).started >= operations);
    }

    Heard closed(int rank) {
        Eventually.await("rank " + rank + " to close", () -> ranks.containsKey(rank) && ranks.get(rank).closed);
        return ranks.get(rank);
    }
}
