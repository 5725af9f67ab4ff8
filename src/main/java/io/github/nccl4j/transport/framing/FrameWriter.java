package io.github.nccl4j.transport.framing;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.function.IntConsumer;

/** Gathers frames and their payloads, which stay where they are, into as few writes as the socket allows. */
public final class FrameWriter {
    private static final int BATCH_FRAMES = 16;
    private static final int NO_STEP = -1;

    private final SocketChannel socket;
    private final int infoBytes;
    private final IntConsumer stepWritten;
    private final ByteBuffer[] frames = new ByteBuffer[BATCH_FRAMES];
    private final ByteBuffer[] queue = new ByteBuffer[2 * BATCH_FRAMES];

    /** For each queued buffer, the channel whose step it ends. */
    private final int[] endsStepOf = new int[queue.length];

    private int framesUsed;
    private int first;
    private int end;

    FrameWriter(SocketChannel socket, int infoBytes, IntConsumer stepWritten) {
        this.socket = socket;
        this.infoBytes = infoBytes;
        this.stepWritten = stepWritten;
        for (int i = 0; i < frames.length; i++) {
            frames[i] = Frame.allocate(Frame.INFO_OFFSET + infoBytes);
        }
    }

    public boolean hasRoom() {
        return framesUsed < frames.length;
    }

    public boolean isEmpty() {
        return end == 0;
    }

    public void add(int kind, int channel, long value) {
        enqueue(next(kind, channel, value), NO_STEP);
    }

    public void addStep(int channel, long step, ByteBuffer infos, int slot, ByteBuffer payload) {
        enqueue(next(Frame.STEP, channel, step).put(Frame.INFO_OFFSET, infos, slot * infoBytes, infoBytes), NO_STEP);
        enqueue(payload, channel);
    }

    void addGreeting(ByteBuffer payload) {
        add(Frame.GREETING, Frame.VERSION, payload.remaining());
        enqueue(payload, NO_STEP);
    }

    private ByteBuffer next(int kind, int channel, long value) {
        return frames[framesUsed++]
                .clear()
                .putInt(Frame.KIND_OFFSET, kind)
                .putInt(Frame.CHANNEL_OFFSET, channel)
                .putLong(Frame.VALUE_OFFSET, value);
    }

    private void enqueue(ByteBuffer buffer, int channel) {
        endsStepOf[end] = channel;
        queue[end++] = buffer;
    }

    /** Makes at most one write, and returns whether the socket took anything. */
    boolean flush() throws IOException {
        if (isEmpty() || socket.write(queue, first, end - first) == 0) {
            return false;
        }
        for (; first < end && !queue[first].hasRemaining(); first++) {
            if (endsStepOf[first] != NO_STEP) {
                stepWritten.accept(endsStepOf[first]);
            }
        }
        if (first == end) {
            first = end = framesUsed = 0;
        }
        return true;
    }
}
