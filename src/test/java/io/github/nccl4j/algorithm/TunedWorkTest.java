package io.github.nccl4j.algorithm;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.executor.device.DeviceOptions;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.transport.fifo.FifoHeaders;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class TunedWorkTest {
    private static final Geometry GPU = DeviceOptions.DEFAULT.geometry();
    private static final List<CallKind> KINDS = List.of(
            CallKind.ALL_REDUCE, CallKind.REDUCE_SCATTER, CallKind.ALL_GATHER, CallKind.BROADCAST, CallKind.REDUCE);

    @Test
    void aChoiceIsFollowed() {
        RingWork work = new RingWork(4, GPU).lower(CallKind.ALL_REDUCE, 16 << 20, 0, new Choice(5, 0, 4096));
        assertThat(List.of(work.channels(), work.sliceBytes())).containsExactly(5, 4096);
        work.lower(CallKind.ALL_REDUCE, 4096, 0, new Choice(8, 0, 0));
        assertThat(List.of(work.channels(), work.sliceBytes(), work.isLowLatency()))
                .isEqualTo(List.of(8, 128, true));
        work.lower(CallKind.ALL_REDUCE, 4096, 0, new Choice(1, 0, 512));
        assertThat(List.of(work.channels(), work.sliceBytes(), work.isLowLatency()))
                .isEqualTo(List.of(1, 512, false));
    }

    @Test
    void anyChoiceGivesWorkThatTheKernelCanRun() {
        SplittableRandom random = new SplittableRandom(5);
        for (int round = 0; round < 20_000; round++) {
            Choice choice = new Choice(random.nextInt(GPU.channels() + 1), 0, 128 * random.nextInt(257));
            RingWork work = new RingWork(random.nextInt(1, 40), GPU)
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
        assertThat(FifoHeaders.MOST.channels()).isGreaterThanOrEqualTo(GPU.channels());
        assertThat(FifoHeaders.MOST.threads()).isGreaterThanOrEqualTo(DeviceOptions.DEFAULT.workerThreads());
        assertThat(FifoHeaders.MOST.sliceBytes()).isGreaterThanOrEqualTo(64 << 10);
    }

    @Test
    void cachedAnswersAreRightAndAllocateNothing() {
        Plan plan = new Plan(Engine.RING, MemoryKind.DEVICE, "", List.of());
        TunerCache advice = TunerCache.of(
                _ -> (_, bytes) -> new Choice((int) (bytes % 61), 0, 0), new Tuner.Rank(0, 2, plan, 64, 256, 1024));
        for (int bytes = 0; bytes < 10_000; bytes++) {
            assertThat(advice.choose(CallKind.ALL_REDUCE, bytes % 3000).channels())
                    .isEqualTo(bytes % 3000 % 61);
            assertThat(advice.choose(CallKind.ALL_GATHER, bytes % 3000).channels())
                    .isEqualTo(2 * (bytes % 3000) % 61);
        }
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        RingWork work = new RingWork(2, GPU);
        long before = threads.getCurrentThreadAllocatedBytes();
        for (int call = 0; call < 100_000; call++) {
            long bytes = 1L << (call % 20);
            work.lower(CallKind.ALL_REDUCE, bytes, 0, advice.choose(CallKind.ALL_REDUCE, bytes));
        }
        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(100_000);
    }
}
