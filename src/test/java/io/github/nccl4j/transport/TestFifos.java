package io.github.nccl4j.transport;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.bindings.abi.Nccl4jSlotInfo;
import io.github.nccl4j.memory.HostMemory;
import io.github.nccl4j.transport.fifo.FifoLayout;
import io.github.nccl4j.transport.fifo.FifoMemory;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.SplittableRandom;

/**
 * An executor's end of one edge. Like a replayed kernel, it only reads and writes the FIFOs, and wakes nobody. A step's
 * length, header and bytes follow from its channel and number, so a receiver knows what to expect.
 */
public final class TestFifos {
    private static final VarHandle COUNTER = JAVA_LONG.varHandle();
    private static final byte UNFILLED_AT_SENDER = 0x55;
    private static final byte UNFILLED_AT_RECEIVER = 0x2a;

    final Geometry geometry;
    final FifoMemory link;
    private final FifoLayout layout;
    private final MemorySegment memory;
    private final long[] steps;
    private final byte[] noise;

    TestFifos(Geometry geometry) {
        this.geometry = geometry;
        this.layout = new FifoLayout(geometry);
        this.link = new FifoMemory(
                layout,
                HostMemory.allocate(layout.receiverBytes(), "test FIFOs"),
                HostMemory.allocate(layout.senderBytes(), "test FIFOs"),
                null);
        this.memory = link.receiverPart().segment();
        this.steps = new long[geometry.channels()];
        this.noise = new byte[2 * geometry.slotBytes()];
        new SplittableRandom(1).nextBytes(noise);
        for (int channel = 0; channel < steps.length; channel++) {
            memory.asSlice(layout.slotsOffset(channel), (long) geometry.slotCount() * geometry.slotBytes())
                    .fill(UNFILLED_AT_RECEIVER);
        }
    }

    public long steps(int channel) {
        return steps[channel];
    }

    public long tail(int channel) {
        return (long) COUNTER.getAcquire(memory, layout.tailOffset(channel));
    }

    public long head(int channel) {
        return (long) COUNTER.getAcquire(link.senderPart().segment(), layout.headOffset(channel));
    }

    /** Fills the next slot if it is free. */
    public boolean trySend(int channel) {
        if (steps[channel] >= head(channel) + geometry.slotCount()) {
            return false;
        }
        MemorySegment bytes = bytes(channel);
        slot(channel).fill(UNFILLED_AT_SENDER).copyFrom(bytes);
        sendClaiming(channel, bytes.byteSize());
        return true;
    }

    /** Passes the next slot on as it is, with any length in its info. */
    public void sendClaiming(int channel, long bytes) {
        info(channel).copyFrom(MemorySegment.ofArray(expectedInfo(channel, bytes)));
        COUNTER.setRelease(memory, layout.tailOffset(channel), ++steps[channel]);
    }

    /** Checks and frees the next slot if it is filled. */
    public boolean tryReceive(int channel) {
        if (steps[channel] >= tail(channel)) {
            return false;
        }
        MemorySegment bytes = bytes(channel);
        MemorySegment expected = MemorySegment.ofArray(new byte[geometry.slotBytes()]);
        expected.fill(UNFILLED_AT_RECEIVER).copyFrom(bytes);
        long[] info = info(channel).toArray(JAVA_LONG);
        long wrong = slot(channel).mismatch(expected);
        if (wrong >= 0 || !Arrays.equals(info, expectedInfo(channel, bytes.byteSize()))) {
            throw new AssertionError("step " + steps[channel] + " on channel " + channel + " should have "
                    + bytes.byteSize() + " bytes, but has the info " + Arrays.toString(info)
                    + (wrong < 0 ? "" : " and " + slot(channel).get(JAVA_BYTE, wrong) + " at " + wrong));
        }
        slot(channel).fill(UNFILLED_AT_RECEIVER);
        COUNTER.setRelease(link.senderPart().segment(), layout.headOffset(channel), ++steps[channel]);
        return true;
    }

    private MemorySegment bytes(int channel) {
        SplittableRandom random = new SplittableRandom(steps[channel] * 1000 + channel);
        int full = geometry.slotBytes();
        int[] lengths = {full, 0, 1, full - 1, random.nextInt(full), random.nextInt(Math.min(full, 100)), full};
        return MemorySegment.ofArray(noise)
                .asSlice(random.nextInt(full), lengths[(int) ((steps[channel] + channel) % lengths.length)]);
    }

    private long[] expectedInfo(int channel, long bytes) {
        return new long[] {steps[channel], -1 - channel, ~steps[channel], bytes};
    }

    private MemorySegment slot(int channel) {
        long slot = steps[channel] % geometry.slotCount();
        return memory.asSlice(layout.slotsOffset(channel) + slot * geometry.slotBytes(), geometry.slotBytes());
    }

    private MemorySegment info(int channel) {
        long slot = steps[channel] % geometry.slotCount();
        return memory.asSlice(layout.infosOffset(channel) + slot * Nccl4jSlotInfo.sizeof(), Nccl4jSlotInfo.sizeof());
    }

    /** Lets go of the test's hold on the memory, and returns whether that was the last. */
    boolean free() {
        link.receiverPart().close();
        link.senderPart().close();
        return link.receiverPart().isDisposed() && link.senderPart().isDisposed();
    }
}
