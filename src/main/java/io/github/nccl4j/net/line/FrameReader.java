package io.github.nccl4j.net.line;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** Reads frames, and each payload straight into its place. The read that ends a payload also takes the next frame. */
final class FrameReader {
    interface Handler {
        /** Returns where the frame's payload goes, or null if it has none. */
        @Nullable
        ByteBuffer onFrame(int kind, int channel, long value) throws IOException;

        void onPayload() throws IOException;
    }

    private final SocketChannel socket;
    private final Handler handler;
    private final ByteBuffer frame;
    private final ByteBuffer[] payloadThenFrame;
    private boolean inPayload;

    FrameReader(SocketChannel socket, int infoBytes, Handler handler) {
        this.socket = socket;
        this.handler = handler;
        this.frame = Frame.allocate(Frame.INFO_OFFSET + infoBytes);
        this.payloadThenFrame = new ByteBuffer[] {frame, frame};
    }

    /** Copies the info of the frame that is being handled. */
    void copyInfo(ByteBuffer infos, int slot) {
        int infoBytes = frame.capacity() - Frame.INFO_OFFSET;
        infos.put(slot * infoBytes, frame, Frame.INFO_OFFSET, infoBytes);
    }

    /** Reads up to the end of one frame and its payload, so that each step is passed on as soon as it is whole. */
    boolean read() throws IOException {
        boolean moved = false;
        if (!inPayload) {
            moved = frame.hasRemaining() && took(socket.read(frame));
            if (frame.hasRemaining()) {
                return moved;
            }
            ByteBuffer payload = handler.onFrame(
                    frame.getInt(Frame.KIND_OFFSET),
                    frame.getInt(Frame.CHANNEL_OFFSET),
                    frame.getLong(Frame.VALUE_OFFSET));
            frame.clear();
            if (payload == null) {
                return true;
            }
            payloadThenFrame[0] = payload;
            inPayload = moved = true;
        }
        if (payloadThenFrame[0].hasRemaining()) {
            moved |= took(socket.read(payloadThenFrame));
        }
        if (!payloadThenFrame[0].hasRemaining()) {
            inPayload = false;
            handler.onPayload();
        }
        return moved;
    }

    /** Tells whether a frame is waiting that the socket will not announce, since it has been read already. */
    boolean hasFrame() {
        return !frame.hasRemaining();
    }

    private static boolean took(long bytes) throws EOFException {
        if (bytes < 0) {
            throw new EOFException("the connection ended without a goodbye");
        }
        return bytes > 0;
    }
}
