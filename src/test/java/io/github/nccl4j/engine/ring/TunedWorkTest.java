package io.github.nccl4j.engine.ring;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.github.nccl4j.engine.Kind;
import io.github.nccl4j.engine.ring.device.DeviceOptions;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.spi.Tuner.Choice;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class TunedWorkTest {
    private static final Geometry GPU = DeviceOptions.DEFAULT.geometry();
    private static final List<Kind> KINDS =
            List.of(Kind.ALL_REDUCE, Kind.REDUCE_SCATTER, Kind.ALL_GATHER, Kind.BROADCAST, Kind.REDUCE);

    @Test
    void aChoiceIsFollowed() {
        Work work = new Work(4, GPU).lower(Kind.ALL_REDUCE, 16 << 20, 0, new Choice(5, 0, 4096));
        assertThat(List.of(work.channels(), work.sliceBytes())).containsExactly(5, 4096);
        work.lower(Kind.ALL_REDUCE, 4096, 0, new Choice(8, 0, 0));
        assertThat(List.of(work.channels(), work.sliceBytes(), work.isLowLatency()))
                .isEqualTo(List.of(8, 128, true));
        work.lower(Kind.ALL_REDUCE, 4096, 0, new Choice(1, 0, 512));
        assertThat(List.of(work.channels(), work.sliceBytes(), work.isLowLatency()))
                .isEqualTo(List.of(1, 512, false));
    }

    @Test
    void anyChoiceGivesWorkThatTheKernelCanRun() {
        SplittableRandom random = new SplittableRandom(5);
        for (int round = 0; round < 20_000; round++) {
            Choice choice = new Choice(random.nextInt(GPU.channels() + 1), 0, 128 * random.nextInt(257));
            Work work = new Work(random.nextInt(1, 40), GPU)
                    .lower(KINDS.get(round % KINDS.size()), random.nextLong(1L << random.nextInt(1, 30)), 0, choice);
            long span = Math.max(work.segmentBytes(), 1);
            long chunk = (long) work.sliceBytes() * work.slicesPerChunk();
            assertThat(work.channels()).isBetween(1, choice.channels() == 0 ? GPU.channels() : choice.channels());
            assertThat(work.sliceBytes())
                    .isBetween(128, choice.sliceBytes() == 0 ? GPU.slotBytes() : choice.sliceBytes());
            assertThat(work.sliceBytes() % 128).isZero();
            assertThat((work.channels() - 1) * chunk)
                    .as("every channel has a step")
                    .isLessThan(span);
            if (work.isLowLatency()) {
                assertThat(work.channels() * chunk)
                        .as("one slice for each channel is all")
                        .isGreaterThanOrEqualTo(span);
                assertThat(2 * chunk * (work.lastPhase() - work.firstPhase())).isLessThanOrEqualTo(GPU.slotBytes());
            }
        }
    }

    @Test
    void aHeaderHoldsEveryChoiceWithinTheDefaultBounds() {
        assertThat(Headers.MOST.channels()).isGreaterThanOrEqualTo(GPU.channels());
        assertThat(Headers.MOST.threads()).isGreaterThanOrEqualTo(DeviceOptions.DEFAULT.workerThreads());
        assertThat(Headers.MOST.sliceBytes()).isGreaterThanOrEqualTo(64 << 10);
    }

    @Test
    void cachedAnswersAreRightAndAllocateNothing() {
        Plan plan = new Plan(Engine.RING, MemoryKind.DEVICE, "", List.of());
        Advice advice = Advice.of(
                _ -> (_, bytes) -> new Choice((int) (bytes % 61), 0, 0), new Tuner.Rank(0, 2, plan, 64, 256, 1024));
        for (int bytes = 0; bytes < 10_000; bytes++) {
            assertThat(advice.choose(Kind.ALL_REDUCE, bytes % 3000).channels()).isEqualTo(bytes % 3000 % 61);
            assertThat(advice.choose(Kind.ALL_GATHER, bytes % 3000).channels()).isEqualTo(2 * (bytes % 3000) % 61);
        }
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        Work work = new Work(2, GPU);
        long before = threads.getCurrentThreadAllocatedBytes();
        for (int call = 0; call < 100_000; call++) {
            long bytes = 1L << (call % 20);
            work.lower(Kind.ALL_REDUCE, bytes, 0, advice.choose(Kind.ALL_REDUCE, bytes));
        }
        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(100_000);
    }
}
