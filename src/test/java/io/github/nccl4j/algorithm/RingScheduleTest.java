package io.github.nccl4j.algorithm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.CustomRings;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.spi.Tuner.Choice;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

/** Runs the schedule on symbols, with bounded FIFOs and the blocks of all ranks interleaved at random. No threads. */
class RingScheduleTest {
    /** A byte of data: which byte of the whole it is, and the set of ranks that have contributed to it. */
    private record Symbol(long index, int contributors) {}

    @Test
    void everyOutputByteGetsEveryRanksInputOnceInAnyInterleaving() {
        SplittableRandom random = new SplittableRandom(1);
        for (int trial = 0; trial < 600; trial++) {
            Ring ring = CustomRings.randomRing(random, random.nextInt(1, 10));
            CallKind kind = List.of(CallKind.ALL_REDUCE, CallKind.REDUCE_SCATTER, CallKind.ALL_GATHER)
                    .get(trial % 3);
            int bytes = random.nextInt(4) == 0
                    ? random.nextInt(3)
                    : random.nextInt(kind == CallKind.ALL_REDUCE ? 6000 : 1200);
            simulate(ring, CustomRings.randomGeometry(random), kind, bytes, random);
        }
    }

    private static void simulate(Ring ring, Geometry geometry, CallKind kind, int bytes, SplittableRandom random) {
        String what = kind + " of " + bytes + " bytes, " + ring + ", " + geometry;
        int ranks = ring.size();
        RingWork work = new RingWork(ranks, geometry).lower(kind, bytes, 0, Choice.DEFAULT);
        Symbol[][] outputs = new Symbol[ranks][kind == CallKind.ALL_GATHER ? bytes * ranks : bytes];
        List<Queue<Symbol[]>> fifos = new ArrayList<>();
        record Block(int rank, RingSchedule step, Queue<Symbol[]> in, Queue<Symbol[]> out) {}
        List<Block> running = new ArrayList<>();
        for (int i = 0; i < ranks * work.channels(); i++) {
            fifos.add(new ArrayDeque<>());
        }
        for (int i = 0; i < fifos.size(); i++) {
            int rank = i % ranks;
            RingSchedule step = new RingSchedule(work, ring, rank);
            step.start(i / ranks);
            running.add(new Block(rank, step, fifos.get(i - rank + ring.previous(rank)), fifos.get(i)));
        }

        while (!running.isEmpty()) {
            List<Block> ready = running.stream()
                    .filter(block -> !block.step.receives() || !block.in.isEmpty())
                    .filter(block -> !block.step.sends() || block.out.size() < geometry.slotCount())
                    .toList();
            if (ready.isEmpty()) {
                throw new AssertionError("deadlock in " + what);
            }
            Block block = ready.get(random.nextInt(ready.size()));
            RingSchedule step = block.step;
            Symbol[] slice = step.receives() ? block.in.remove() : new Symbol[step.bytes()];
            require(slice.length == step.bytes() && slice.length <= geometry.slotBytes(), "slice sizes", what);
            for (int i = 0; i < slice.length && step.readsInput(); i++) {
                long index = step.inputOffset() + i + (kind == CallKind.ALL_GATHER ? (long) block.rank * bytes : 0);
                Symbol sum = slice[i] == null ? new Symbol(index, 0) : slice[i];
                require(sum.index == index && (sum.contributors & 1 << block.rank) == 0, "a reduction", what);
                slice[i] = new Symbol(index, sum.contributors | 1 << block.rank);
            }
            for (int i = 0; i < slice.length && step.writesOutput(); i++) {
                require(outputs[block.rank][(int) step.outputOffset() + i] == null, "a second write", what);
                outputs[block.rank][(int) step.outputOffset() + i] = slice[i];
            }
            if (step.sends()) {
                block.out.add(slice);
            }
            if (!step.advance()) {
                running.removeIf(other -> other.step.equals(step));
            }
        }

        assertThat(fifos).as(what).allMatch(Queue::isEmpty);
        for (int rank = 0; rank < ranks; rank++) {
            long first = kind == CallKind.REDUCE_SCATTER ? (long) rank * bytes : 0;
            Symbol[] expected = new Symbol[outputs[rank].length];
            Arrays.setAll(
                    expected,
                    i -> new Symbol(first + i, kind == CallKind.ALL_GATHER ? 1 << (i / bytes) : (1 << ranks) - 1));
            require(Arrays.equals(outputs[rank], expected), "the output of rank " + rank, what);
        }
    }

    private static void require(boolean condition, String subject, String what) {
        if (!condition) {
            throw new AssertionError("wrong: " + subject + ", in " + what);
        }
    }

    @Test
    void anyWorkFitsItsGeometryAndItsSegmentsDoNotDependOnIt() {
        SplittableRandom random = new SplittableRandom(2);
        for (int trial = 0; trial < 5000; trial++) {
            Geometry geometry = CustomRings.randomGeometry(random);
            int ranks = random.nextInt(1, 300);
            long bytes = random.nextLong(1L << random.nextInt(1, 45));
            RingWork work = new RingWork(ranks, geometry).lower(CallKind.ALL_REDUCE, bytes, 0, Choice.DEFAULT);
            RingWork other = new RingWork(ranks, CustomRings.randomGeometry(random))
                    .lower(CallKind.ALL_REDUCE, bytes, 0, Choice.DEFAULT);

            assertThat(work.segmentBytes()).isEqualTo(other.segmentBytes());
            assertThat(work.segmentBytes() * ranks).isGreaterThanOrEqualTo(bytes);
            assertThat(work.sliceBytes()).isBetween(16, geometry.slotBytes()).matches(slice -> slice % 16 == 0);
            assertThat(work.slicesPerChunk()).isBetween(1, geometry.slicesPerChunk());
            assertThat(work.channels()).isBetween(1, geometry.channels());
            assertThat((work.channels() - 1L) * work.sliceBytes() * work.slicesPerChunk())
                    .as("where the last channel starts")
                    .isLessThan(Math.max(work.segmentBytes(), 1));
        }
    }

    @Test
    void aLowLatencyOperationIsOneSlicePerChannelWhoseHopsFitOneSlot() {
        SplittableRandom random = new SplittableRandom(5);
        Geometry geometry = new Geometry(16, 4, 32 << 10, 2, 4096, 4096);
        int taken = 0;
        for (int trial = 0; trial < 5000; trial++) {
            CallKind kind = List.of(CallKind.ALL_REDUCE, CallKind.REDUCE_SCATTER, CallKind.ALL_GATHER)
                    .get(trial % 3);
            RingWork work = new RingWork(random.nextInt(1, 200), geometry)
                    .lower(kind, random.nextLong(1L << random.nextInt(1, 20)), 0, Choice.DEFAULT);
            if (work.isLowLatency()) {
                taken++;
                assertThat(2 * work.sliceBytes() * (work.lastPhase() - work.firstPhase()))
                        .isBetween(1, geometry.slotBytes());
                assertThat(Math.ceilDiv(Math.max(work.segmentBytes(), 1), work.sliceBytes()))
                        .isEqualTo(work.channels());
            }
        }
        assertThat(taken).isBetween(1000, 4000);
    }

    @Test
    void aGeometryThatWouldDeadlockIsRefused() {
        assertThatThrownBy(() -> new Geometry(1, 2, 1024, 2, 1))
                .hasMessageContaining("above slicesPerChunk (2), but is 2");
    }
}
