package io.github.nccl4j.wire;

import java.security.MessageDigest;

/**
 * How two ends prove to each other that they know a secret, without sending it.
 *
 * <pre>
 * caller   -> hello, nonce
 * listener -> nonce               or no bytes: it serves no such job
 * caller   -> the caller's proof
 * listener -> the listener's proof  or no bytes: the caller's was wrong
 * </pre>
 *
 * A proof signs the version, the hello, both nonces and the signer's role, so it serves in no other connection and
 * cannot be sent back. The caller proves first, so a stranger who calls gets nothing to test guesses against.
 */
final class Handshake {
    /** The most that a stranger can make the other end hold. */
    static final int MAX_FRAME_BYTES = 512;

    enum Role {
        CALLER,
        LISTENER
    }

    private final Secret secret;
    private final byte[] transcript;

    Handshake(Secret secret, Hello hello, byte[] callerNonce, byte[] listenerNonce) {
        this.secret = secret;
        this.transcript = hello.write(new Encoder().int8(Frames.VERSION))
                .bytes(callerNonce)
                .bytes(listenerNonce)
                .toBytes();
    }

    byte[] proof(Role role) {
        return secret.sign(role.name(), transcript);
    }

    boolean accepts(Role role, byte[] proof) {
        return MessageDigest.isEqual(proof(role), proof);
    }
}
