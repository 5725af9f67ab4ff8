package io.github.nccl4j.transport.framing;

import io.github.nccl4j.spi.NetTransport.Endpoint;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** The payload of the first frame: the terms that both ends must share, as a line of text, then a transport's details. */
final class Greeting {
    static final int MAX_BYTES = 64 << 10;

    private Greeting() {}

    static ByteBuffer encode(String transport, Endpoint end, ByteBuffer details) {
        byte[] terms = (terms(transport, end.isSender(), end) + "\n").getBytes(StandardCharsets.US_ASCII);
        return Frame.allocate(terms.length + details.remaining())
                .put(terms)
                .put(details)
                .flip();
    }

    /** Checks the other end's terms, and leaves the buffer at its details. */
    static void check(String transport, Endpoint end, ByteBuffer greeting) throws ProtocolException {
        StringBuilder theirs = new StringBuilder();
        for (byte next; greeting.hasRemaining() && theirs.length() < 200 && (next = greeting.get()) != '\n'; ) {
            theirs.append(next >= ' ' && next <= '~' ? (char) next : '?');
        }
        if (!terms(transport, !end.isSender(), end).contentEquals(theirs)) {
            throw new ProtocolException("this end is a " + terms(transport, end.isSender(), end)
                    + ", but the other is a " + theirs + "; give all ranks the same settings");
        }
    }

    private static String terms(String transport, boolean sender, Endpoint end) {
        return transport + (sender ? " sender" : " receiver") + " with " + end.channels() + " x " + end.slotCount()
                + " slots of " + end.slotBytes() + " bytes";
    }
}
