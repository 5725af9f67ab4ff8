package io.github.nccl4j.profile;

import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.spi.Profiler;
import io.github.nccl4j.testing.Eventually;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.Logger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What the profilers' own threads do about an {@link Error}. */
class ProfilerFailuresTest {
    private static final Plan PLAN = new Plan(Engine.RING, MemoryKind.HOST, "", List.of());

    private final Member member = Job.start(1).getFirst();
    private final Logger logger = Logger.getLogger("io.github.nccl4j");

    @AfterEach
    void leaveTheJob() {
        logger.setFilter(null);
        member.detach();
    }

    @Test
    void anErrorInALookClosesTheObserversOfThatRank() {
        LaunchTimer broken = new LaunchTimer() {
            @Override
            public long start(int slot, long enqueued, long notBefore) {
                throw new StackOverflowError("in the timer");
            }

            @Override
            public long duration(int slot, long notBefore) {
                return NOT_YET;
            }
        };
        CountingProfiler profiler = new CountingProfiler();
        OperationLog log = new OperationLog(broken.slots());
        LaunchTracker tracker = new LaunchTracker(member, log, broken);
        try (Warnings warnings = new Warnings()) {
            tracker.subscribe(profiler, new Profiler.Rank("c", 0, 1, OptionalInt.empty(), PLAN, Path.of(".")));
            Collector.add(tracker);
            log.stage();
            log.seal(System.nanoTime(), false);
            log.publish();
            Eventually.await("the observer's close", () -> profiler.closed.get() == 1);
            Eventually.await("the warning", () -> warnings.lines().toString().contains("in the timer"));
        } finally {
            tracker.close();
        }
    }

    @Test
    void aProfilerWhoseThreadDiedServesTheNextRank() {
        AtomicBoolean loggerThrew = new AtomicBoolean();
        logger.setFilter(entry -> {
            if (loggerThrew.compareAndSet(false, true)) {
                throw new StackOverflowError("in the logger");
            }
            return false;
        });
        CountingProfiler profiler = new CountingProfiler();
        Config config = Config.builder().plugin(profiler).build();
        profiler.refuseNext.set(true);
        Objects.requireNonNull(Recorder.open(member, PLAN, null, config)).close();
        Eventually.await("the logger's error", loggerThrew::get);

        Objects.requireNonNull(Recorder.open(member, PLAN, null, config)).close();
        Eventually.await("the second rank's close", () -> profiler.closed.get() == 1);
    }

    private static final class CountingProfiler implements Profiler {
        final AtomicBoolean refuseNext = new AtomicBoolean();
        final AtomicInteger closed = new AtomicInteger();

        @Override
        public String name() {
            return "counting";
        }

        @Override
        public Observer opened(Rank rank) {
            if (refuseNext.getAndSet(false)) {
                throw new IllegalStateException("not this rank");
            }
            return new Observer() {
                @Override
                public void closed() {
                    closed.incrementAndGet();
                }
            };
        }
    }
}
