package io.github.nccl4j.transport;

import io.github.nccl4j.error.Nccl4jException;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** How two ranks talk while they set up the edges between them. Neither method blocks. */
interface PairHandshake {
    /** Far more than a set-up says at once, and little enough for any socket's buffer. */
    int MESSAGE_BYTES = 1024;

    void say(byte[] message);

    /** Returns the peer's next message, if it has come. */
    byte @Nullable [] poll();

    /** For ranks of one process. */
    record InProcess(Queue<byte[]> out, Queue<byte[]> in) implements PairHandshake {
        @Override
        public void say(byte[] message) {
            out.add(message);
        }

        @Override
        public byte @Nullable [] poll() {
            return in.poll();
        }
    }

    /** Each message takes {@link #MESSAGE_BYTES}: its length, its bytes and padding. */
    record OverSockets(SocketChannel out, SocketChannel in, ByteBuffer received) implements PairHandshake {
        OverSockets(SocketChannel out, SocketChannel in) {
            this(out, in, ByteBuffer.allocate(MESSAGE_BYTES));
        }

        @Override
        public void say(byte[] message) {
            try {
                out.write(ByteBuffer.allocate(MESSAGE_BYTES)
                        .putInt(message.length)
                        .put(message)
                        .clear());
            } catch (IOException e) {
                throw gone(e);
            }
        }

        @Override
        public byte @Nullable [] poll() {
            try {
                in.configureBlocking(false);
                if (in.read(received) < 0) {
                    throw new EOFException("the connection ended");
                }
            } catch (IOException e) {
                throw gone(e);
            }
            if (received.hasRemaining()) {
                return null;
            }
            byte[] message = new byte[Math.clamp(received.getInt(0), 0, MESSAGE_BYTES - Integer.BYTES)];
            received.get(Integer.BYTES, message).clear();
            return message;
        }

        private static Nccl4jException gone(IOException cause) {
            return new Nccl4jException("it has closed or died (" + cause.getMessage() + ")", cause);
        }
    }
}
