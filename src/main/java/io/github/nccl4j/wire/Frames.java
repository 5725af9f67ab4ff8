package io.github.nccl4j.wire;

import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a byte stream into frames: the letters {@code N4J}, a version byte, a 32-bit length and the body. This header is
 * the same in every version, so that two releases can tell each other that they differ.
 */
final class Frames {
    /** Covers the handshake and every message that the layers above put into a frame. */
    static final int VERSION = 3;

    static final int HEADER_BYTES = 8;
    private static final int MAGIC = 0x4E344A;

    /** The other end is another release of nccl4j. */
    static final class OtherVersionException extends ProtocolException {
        private static final long serialVersionUID = 1L;

        OtherVersionException(int theirs) {
            super("speaks version " + theirs + " of nccl4j's protocol, not version " + VERSION
                    + "; run the same release in every process");
        }
    }

    private final ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES);
    private @Nullable ByteBuffer body;

    static ByteBuffer frame(byte[] body) {
        return ByteBuffer.allocate(HEADER_BYTES + body.length)
                .putInt(MAGIC << 8 | VERSION)
                .putInt(body.length)
                .put(body)
                .flip();
    }

    /** Returns the next body, or null if it has not all come. Reads nothing past it, since raw data may follow. */
    byte @Nullable [] read(ReadableByteChannel channel, int maxBytes) throws IOException {
        if (body == null) {
            if (!fill(channel, header)) {
                return null;
            }
            body = ByteBuffer.allocate(length(maxBytes));
            header.clear();
        }
        if (!fill(channel, body)) {
            return null;
        }
        byte[] whole = body.array();
        body = null;
        return whole;
    }

    private int length(int maxBytes) throws ProtocolException {
        if (header.getInt(0) >>> 8 != MAGIC) {
            throw new ProtocolException("bytes that are not nccl4j's");
        }
        int version = header.getInt(0) & 0xFF;
        if (version != VERSION) {
            throw new OtherVersionException(version);
        }
        int length = header.getInt(Integer.BYTES);
        if (length < 0 || length > maxBytes) {
            throw new ProtocolException("a frame of " + length + " bytes, where at most " + maxBytes + " are allowed");
        }
        return length;
    }

    private static boolean fill(ReadableByteChannel channel, ByteBuffer buffer) throws IOException {
        if (buffer.hasRemaining() && channel.read(buffer) < 0) {
            throw new EOFException("closed by the other end");
        }
        return !buffer.hasRemaining();
    }
}
