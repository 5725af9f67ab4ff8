package io.github.nccl4j.conformance;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.github.nccl4j.spi.NetTransport;
import io.github.nccl4j.spi.NetTransport.Connection;
import io.github.nccl4j.spi.NetTransport.State;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.channels.SocketChannel;
import java.util.OptionalInt;
import java.util.SplittableRandom;

/**
 * One end of an edge, as nccl4j would drive it: its memory, its connection, and the checks that hold after every call. A
 * step's info and bytes follow from its channel and number, so the receiver knows what to expect.
 */
final class End implements NetTransport.Endpoint {
    private static final int INFO_BYTES = 32;
    private static final int LENGTH_IN_INFO = 24;
    private static final int PAGE_BYTES = 4096;
    private static final byte FREE_AT_SENDER = 0x55;
    private static final byte FREE_AT_RECEIVER = 0x2a;

    /** The sizes of an edge. */
    record Shape(int channels, int slotCount, int slotBytes) {}

    final SocketChannel socket;
    final Connection connection;

    private final boolean sender;
    private final Shape shape;
    private final MemorySegment slots;
    private final MemorySegment infos;
    private final MemorySegment noise;
    private final MemorySegment free;
    private final long[] offered;
    private final long[] completed;
    private final long[] read;
    private State state = State.CONNECTING;
    private boolean busy = true;
    private boolean finished;
    private boolean closed;

    End(NetTransport transport, SocketChannel socket, boolean sender, Shape shape) throws IOException {
        long all = (long) shape.channels() * shape.slotCount();
        byte[] random = new byte[2 * shape.slotBytes()];
        new SplittableRandom(1).nextBytes(random);
        this.socket = socket;
        this.sender = sender;
        this.shape = shape;
        this.free = MemorySegment.ofArray(new byte[shape.slotBytes()]).fill(sender ? FREE_AT_SENDER : FREE_AT_RECEIVER);
        this.slots = Arena.ofAuto()
                .allocate(all * shape.slotBytes(), PAGE_BYTES)
                .fill(sender ? FREE_AT_SENDER : FREE_AT_RECEIVER);
        this.infos = Arena.ofAuto().allocate(all * INFO_BYTES, PAGE_BYTES);
        this.noise = MemorySegment.ofArray(random);
        this.offered = new long[shape.channels()];
        this.completed = new long[shape.channels()];
        this.read = new long[shape.channels()];
        socket.configureBlocking(false);
        this.connection = transport.open(socket, this);
        for (int channel = 0; !sender && channel < offered.length; channel++) {
            offer(channel, shape.slotCount());
        }
    }

    /** Returns the steps that the sender has filled, or that the receiver has read. */
    long steps(int channel) {
        return sender ? offered[channel] : read[channel];
    }

    long completedSteps(int channel) {
        return completed[channel];
    }

    boolean hasEnded() {
        return state == State.ENDED;
    }

    /** Returns whether the last {@link #progress} did anything, or an offer has followed it. */
    boolean isBusy() {
        return busy;
    }

    boolean isConnecting() {
        return state == State.CONNECTING;
    }

    /** Fills and offers the next slot if it is free. */
    boolean send(int channel) {
        long step = offered[channel];
        if (step >= completed[channel] + shape.slotCount()) {
            return false;
        }
        slot(channel, step).copyFrom(bytes(channel, step));
        sendClaiming(channel, bytes(channel, step).byteSize());
        return true;
    }

    /** Offers the next slot with any length in its info. */
    void sendClaiming(int channel, long length) {
        info(channel, offered[channel]).copyFrom(expectedInfo(channel, offered[channel], length));
        offer(channel, offered[channel] + 1);
    }

    /** Checks the next step if it has arrived, and offers its slot again. */
    boolean receive(int channel) {
        long step = read[channel];
        if (step >= completed[channel]) {
            return false;
        }
        String which = "step " + step + " on channel " + channel;
        MemorySegment bytes = bytes(channel, step);
        MemorySegment slot = slot(channel, step);
        long length = bytes.byteSize();
        assertEquals(
                -1, info(channel, step).mismatch(expectedInfo(channel, step, length)), which + " has a wrong info");
        assertEquals(-1, slot.asSlice(0, length).mismatch(bytes), which + " has a wrong byte");
        assertEquals(-1, slot.asSlice(length).mismatch(free.asSlice(length)), which + " brought more than its bytes");
        slot.copyFrom(free);
        read[channel]++;
        if (!finished && !hasEnded()) {
            offer(channel, read[channel] + shape.slotCount());
        }
        return true;
    }

    private void offer(int channel, long steps) {
        offered[channel] = steps;
        busy = true;
        connection.offer(channel, steps);
    }

    void finish() {
        finished = true;
        connection.finish();
    }

    /** Lets the transport work. A slot that it gives back to the sender is overwritten at once. */
    boolean progress() throws IOException {
        if (closed || hasEnded()) {
            return false;
        }
        for (int channel = 0; channel < offered.length; channel++) {
            assertEquals(completed[channel], connection.completed(channel), "completed() changed outside progress()");
        }
        boolean moved = connection.progress();
        for (int channel = 0; channel < offered.length; channel++) {
            long now = connection.completed(channel);
            assertTrue(now >= completed[channel], "completed() went back");
            assertTrue(now <= offered[channel], "completed() is above what was offered");
            assertTrue(moved || now == completed[channel], "progress() completed a step but returned false");
            for (long step = completed[channel]; sender && step < now; step++) {
                slot(channel, step).copyFrom(free);
                info(channel, step).fill((byte) 0);
            }
            completed[channel] = now;
        }
        assertTrue(connection.state().compareTo(state) >= 0, "state() went back");
        state = connection.state();
        busy = moved;
        return moved;
    }

    /** Closes the connection and then the socket. */
    void close() throws IOException {
        if (!closed) {
            closed = true;
            try (socket) {
                connection.close();
                assertTrue(socket.isOpen(), "the transport closed the socket, which is the caller's");
            }
        }
    }

    private MemorySegment bytes(int channel, long step) {
        SplittableRandom random = new SplittableRandom(step * 1000 + channel);
        int full = shape.slotBytes();
        int length =
                switch ((int) ((step + channel) % 6)) {
                    case 0, 5 -> full;
                    case 1 -> 0;
                    case 2 -> 1;
                    case 3 -> full - 1;
                    default -> random.nextInt(full);
                };
        return noise.asSlice(random.nextInt(full), length);
    }

    private static MemorySegment expectedInfo(int channel, long step, long length) {
        return MemorySegment.ofArray(new long[] {step, -1 - channel, ~step, length});
    }

    private MemorySegment slot(int channel, long step) {
        return slots(channel).asSlice(step % shape.slotCount() * shape.slotBytes(), shape.slotBytes());
    }

    private MemorySegment info(int channel, long step) {
        return infos(channel).asSlice(step % shape.slotCount() * INFO_BYTES, INFO_BYTES);
    }

    @Override
    public boolean isSender() {
        return sender;
    }

    @Override
    public int channels() {
        return shape.channels();
    }

    @Override
    public int slotCount() {
        return shape.slotCount();
    }

    @Override
    public int slotBytes() {
        return shape.slotBytes();
    }

    @Override
    public int infoBytes() {
        return INFO_BYTES;
    }

    @Override
    public MemorySegment slots(int channel) {
        return partOf(slots, channel);
    }

    @Override
    public MemorySegment infos(int channel) {
        return partOf(infos, channel);
    }

    private MemorySegment partOf(MemorySegment all, int channel) {
        long bytes = all.byteSize() / shape.channels();
        return all.asSlice(channel * bytes, bytes);
    }

    @Override
    public OptionalInt device() {
        return OptionalInt.empty();
    }

    @Override
    public int filledBytes(int channel, int slot) throws IOException {
        long length = info(channel, slot).get(JAVA_LONG, LENGTH_IN_INFO);
        if (length < 0 || length > shape.slotBytes()) {
            throw new ProtocolException("a step claims " + length + " bytes");
        }
        return (int) length;
    }
}
