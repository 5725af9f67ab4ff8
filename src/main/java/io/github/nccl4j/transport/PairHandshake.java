package io.github.nccl4j.transport;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** How the two ends of an edge talk: while they set it up, and when the sender closes. Neither method blocks. */
interface PairHandshake {
    /** Far more than a set-up says at once, and little enough for any socket's buffer. */
    int MESSAGE_BYTES = 256;

    void say(byte[] message) throws IOException;

    /**
     * Returns the other end's next message, if it has come.
     *
     * @throws IOException if none ever will
     */
    byte @Nullable [] poll() throws IOException;

    /** For ranks of one process. */
    record InProcess(Queue<byte[]> out, Queue<byte[]> in, PeerConnector peer) implements PairHandshake {
        @Override
        public void say(byte[] message) {
            out.add(message);
            peer.wake();
        }

        @Override
        public byte @Nullable [] poll() throws EOFException {
            // Read first: a peer that answers and then closes has still answered.
            boolean gone = peer.isClosed();
            byte[] message = in.poll();
            if (message == null && gone) {
                throw new EOFException("the peer has closed");
            }
            return message;
        }
    }

    /** All messages take the same room, so that none is read beyond: a transport may have the socket next. */
    record OverSocket(SocketChannel socket, ByteBuffer received) implements PairHandshake {

        OverSocket(SocketChannel socket) throws IOException {
            this(socket, ByteBuffer.allocate(MESSAGE_BYTES));
            socket.configureBlocking(false);
        }

        @Override
        public void say(byte[] message) throws IOException {
            socket.write(ByteBuffer.allocate(MESSAGE_BYTES)
                    .putInt(message.length)
                    .put(message)
                    .clear());
        }

        @Override
        public byte @Nullable [] poll() throws IOException {
            if (socket.read(received) < 0) {
                throw new EOFException("the connection ended");
            }
            if (received.hasRemaining()) {
                return null;
            }
            byte[] message = new byte[Math.clamp(received.getInt(0), 0, MESSAGE_BYTES - Integer.BYTES)];
            received.get(Integer.BYTES, message).clear();
            return message;
        }
    }
}
