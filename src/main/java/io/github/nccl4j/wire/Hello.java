package io.github.nccl4j.wire;

import java.net.ProtocolException;
import java.util.UUID;

/** Who calls whom, in which job and what for. The handshake's proofs hold for these values only. */
public record Hello(UUID job, String purpose, int from, int to) {
    public static final int MAX_PURPOSE_CHARS = 128;

    public Hello {
        if (purpose.length() > MAX_PURPOSE_CHARS) {
            throw new IllegalArgumentException("a connection's purpose is too long: " + purpose);
        }
    }

    Encoder write(Encoder out) {
        return out.id(job).text(purpose).int32(from).int32(to);
    }

    static Hello read(Decoder in) throws ProtocolException {
        UUID job = in.id();
        String purpose = in.text();
        if (purpose.length() > MAX_PURPOSE_CHARS) {
            throw new ProtocolException("a purpose of " + purpose.length() + " characters");
        }
        return new Hello(job, purpose, in.below(Integer.MAX_VALUE), in.below(Integer.MAX_VALUE));
    }
}
