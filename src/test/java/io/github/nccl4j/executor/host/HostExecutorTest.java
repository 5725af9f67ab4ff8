package io.github.nccl4j.executor.host;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.CustomRings;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.algorithm.Ring;
import io.github.nccl4j.algorithm.RingBits;
import io.github.nccl4j.memory.HostMemory;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.setup.RingOptions;
import io.github.nccl4j.testing.Reference;
import io.github.nccl4j.transport.fifo.FifoLayout;
import io.github.nccl4j.transport.fifo.FifoMemory;
import java.lang.foreign.ValueLayout;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HostExecutorTest {
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 5})
    void everyReductionGivesTheReferencesBitsAndKeepsNaN(int size) {
        Ring ring = CustomRings.randomRing(new SplittableRandom(size), size);
        try (LocalRanks ranks = CustomRings.onHost(ring, RingOptions.DEFAULT.host())) {
            ranks.run(comm -> RingBits.checkEveryReduction(comm, ring, Reference.TYPES));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "socket", "shm,socket"})
    @Tag("slow")
    void anyGeometryAndRingOrderGiveTheRightResults(String transports) {
        SplittableRandom random = new SplittableRandom(3);
        for (int trial = 0; trial < 10; trial++) {
            Ring ring = CustomRings.randomRing(random, random.nextInt(1, 9));
            long seed = random.nextLong();
            try (LocalRanks ranks =
                    CustomRings.onHost(ring, CustomRings.randomGeometry(random), transports.split(",", -1))) {
                ranks.run(comm -> RingBits.checkRandomOperations(comm, seed, 8, 1500));
            }
        }
    }

    @Test
    void aFifoDeliversInOrderAndTheSenderHasExactlyItsFreeSlotsAsCredit() {
        SplittableRandom random = new SplittableRandom(4);
        for (int trial = 0; trial < 30; trial++) {
            Geometry geometry = CustomRings.randomGeometry(random);
            FifoLayout layout = new FifoLayout(geometry);
            try (Scope scope = new Scope()) {
                FifoMemory link = new FifoMemory(
                        layout,
                        scope.add(HostMemory.allocate(layout.receiverBytes(), "a test")),
                        scope.add(HostMemory.allocate(layout.senderBytes(), "a test")),
                        null);
                // All channels share the memory, so one that strays into another shows in a later one.
                for (int channel = 0; channel < geometry.channels(); channel++) {
                    exercise(
                            new FifoEnd(true, link, channel, 1, () -> {}),
                            new FifoEnd(false, link, channel, 0, () -> {}),
                            geometry,
                            random);
                }
            }
        }
    }

    private static void exercise(FifoEnd sender, FifoEnd receiver, Geometry geometry, SplittableRandom random) {
        int sent = 0;
        int received = 0;
        for (int turn = 0; turn < 300; turn++) {
            assertThat(sender.isReady()).isEqualTo(sent - received < geometry.slotCount());
            assertThat(receiver.isReady()).isEqualTo(received < sent);
            if (random.nextBoolean() && sender.isReady()) {
                sender.slots()
                        .asSlice(sender.slotOffset(), geometry.slotBytes())
                        .fill((byte) ++sent);
                sender.advance();
            } else if (random.nextBoolean() && receiver.isReady()) {
                assertThat(receiver.slots()
                                .asSlice(receiver.slotOffset(), geometry.slotBytes())
                                .toArray(ValueLayout.JAVA_BYTE))
                        .containsOnly((byte) ++received);
                receiver.advance();
            }
        }
    }
}
