package io.github.nccl4j.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.ProtocolException;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** What the ranks of a job know and nobody else does. Immutable, and never shown by {@code toString}. */
public final class Secret {
    /** The length of a key, a signature and a nonce. */
    public static final int BYTES = 32;

    private static final String ALGORITHM = "HmacSHA256";
    private static final SecureRandom RANDOM = new SecureRandom();

    private final byte[] key;

    private Secret(byte[] key) {
        this.key = key;
    }

    /** Makes a secret from bytes of any length. It is as hard to guess as they are. */
    public static Secret of(byte[] material) {
        if (material.length == 0) {
            throw new IllegalArgumentException("a job's secret cannot be empty; use 32 random bytes");
        }
        return new Secret(hmac("nccl4j secret".getBytes(UTF_8), material));
    }

    public static Secret fresh() {
        return new Secret(nonce());
    }

    public static byte[] nonce() {
        byte[] nonce = new byte[BYTES];
        RANDOM.nextBytes(nonce);
        return nonce;
    }

    public static Secret read(Decoder in) throws ProtocolException {
        return new Secret(in.raw(BYTES));
    }

    /** Writes the secret itself, in the clear. */
    public void write(Encoder out) {
        out.raw(key);
    }

    /** Signs data. A signature for one use says nothing of that for another. */
    public byte[] sign(String use, byte[] data) {
        return hmac(key, new Encoder().text(use).raw(data).toBytes());
    }

    /** Encrypts or decrypts, with HMAC in counter mode. A nonce must serve one message only. */
    public byte[] mask(byte[] nonce, byte[] data) {
        byte[] masked = data.clone();
        for (int at = 0; at < masked.length; at += BYTES) {
            byte[] pad = sign("mask", new Encoder().bytes(nonce).int32(at).toBytes());
            for (int i = 0; i < BYTES && at + i < masked.length; i++) {
                masked[at + i] ^= pad[i];
            }
        }
        return masked;
    }

    public static byte[] hmac(byte[] key, byte[] data) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(new SecretKeySpec(key, ALGORITHM));
            return mac.doFinal(data);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this JVM lacks " + ALGORITHM + ", which every Java platform must have", e);
        }
    }
}
