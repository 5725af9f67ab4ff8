package io.github.nccl4j.transport.framing;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** Reads frames, and each payload into its place. Every read also takes a little of what follows. */
final class FrameReader {
    interface Handler {
        /** Returns where the frame's payload goes, or null if it has none. */
        @Nullable
        ByteBuffer onFrame(int kind, int channel, long value) throws IOException;

        void onPayload() throws IOException;
    }

    /** Copying this much costs far less than the second system call that it saves a small step. */
    private static final int AHEAD_BYTES = 20 << 10;

    private final SocketChannel socket;
    private final Handler handler;
    private final ByteBuffer frame;
    private final ByteBuffer ahead = Frame.allocate(AHEAD_BYTES).flip();
    private final ByteBuffer[] targetThenAhead = {ahead, ahead};
    private @Nullable ByteBuffer payload;

    FrameReader(SocketChannel socket, int infoBytes, Handler handler) {
        this.socket = socket;
        this.handler = handler;
        this.frame = Frame.allocate(Frame.INFO_OFFSET + infoBytes);
    }

    /** Copies the info of the frame that is being handled. */
    void copyInfo(ByteBuffer infos, int slot) {
        int infoBytes = frame.capacity() - Frame.INFO_OFFSET;
        infos.put(slot * infoBytes, frame, Frame.INFO_OFFSET, infoBytes);
    }

    /** Reads up to the end of one frame and its payload, so that each step is passed on as soon as it is whole. */
    boolean read() throws IOException {
        boolean moved = false;
        if (payload == null) {
            moved = fill(frame);
            if (frame.hasRemaining()) {
                return moved;
            }
            payload = handler.onFrame(
                    frame.getInt(Frame.KIND_OFFSET),
                    frame.getInt(Frame.CHANNEL_OFFSET),
                    frame.getLong(Frame.VALUE_OFFSET));
            frame.clear();
            if (payload == null) {
                return true;
            }
        }
        moved |= fill(payload);
        if (!payload.hasRemaining()) {
            payload = null;
            handler.onPayload();
        }
        return moved;
    }

    /** Makes at most one read, and returns whether the target got anything. */
    private boolean fill(ByteBuffer target) throws IOException {
        int wanted = target.remaining();
        int known = Math.min(wanted, ahead.remaining());
        target.put(target.position(), ahead, ahead.position(), known).position(target.position() + known);
        ahead.position(ahead.position() + known);
        if (target.hasRemaining()) {
            targetThenAhead[0] = target;
            ahead.clear();
            try {
                if (socket.read(targetThenAhead) < 0) {
                    throw new EOFException("the connection ended without a goodbye");
                }
            } finally {
                ahead.flip();
            }
        }
        return target.remaining() < wanted;
    }

    /** Tells whether bytes are waiting that the socket will not announce, since they have been read already. */
    boolean hasFrame() {
        return ahead.hasRemaining();
    }
}
