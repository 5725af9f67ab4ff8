package io.github.nccl4j.control.bootstrap;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import io.github.nccl4j.wire.Interfaces;
import io.github.nccl4j.wire.Secret;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.UUID;

/** Where the ranks of a new mesh meet, and the secret by which they know each other. Immutable. */
public final class Rendezvous {
    /** How long the maker of an id listens for its first rank. */
    public static final Duration ID_LIFETIME = Duration.ofHours(1);

    private static final int MAGIC = 0x4E344A52; // "N4JR"
    private static final int VERSION = 1;
    private static final int MAX_HOST_CHARS = 255;
    private static final int MAX_PORT = 65_535;

    private final String host;
    private final int port;
    private final Secret secret;
    private final boolean fixed;

    private Rendezvous(String host, int port, Secret secret, boolean fixed) {
        if (host.isBlank() || host.length() > MAX_HOST_CHARS || port < 1 || port > MAX_PORT) {
            throw new IllegalArgumentException(
                    "a rendezvous needs a host and a port from 1 to 65535, but got \"" + host + "\" and " + port);
        }
        this.host = host;
        this.port = port;
        this.secret = secret;
        this.fixed = fixed;
    }

    /**
     * Returns a place agreed in advance. Rank 0 binds it for the time of each join, so it serves any number
     * of meshes, one after another.
     *
     * @param host a name or an IPv4 or IPv6 address of rank 0's host
     */
    public static Rendezvous fixed(String host, int port, byte[] secret) {
        return new Rendezvous(host, port, Secret.of(secret), true);
    }

    /** Opens a rendezvous on the interface that {@code NCCL_SOCKET_IFNAME}, or else NCCL's order of preference, picks. */
    public static Rendezvous open(FailureLatch owner) {
        return open(Interfaces.ofThisHost().preferred(), ID_LIFETIME, owner);
    }

    /**
     * Opens a rendezvous for one mesh, with a fresh secret. This process need not be a rank, but must live until all have
     * joined. The rendezvous closes then, or when the lifetime passes before the first rank comes, or soon after the
     * owner's latch has a failure, which the ranks that wait are told.
     */
    public static Rendezvous open(InetAddress address, Duration lifetime, FailureLatch owner) {
        Secret secret = Secret.fresh();
        int port = RendezvousServer.forId(address, jobOf(secret), secret, Deadline.after(lifetime), owner);
        return new Rendezvous(address.getHostAddress(), port, secret, false);
    }

    /** Tells apart the ids that share a port. At a fixed place a wrong secret must get as far as the proofs, to be named. */
    UUID job() {
        return fixed ? new UUID(0, 0) : jobOf(secret);
    }

    private static UUID jobOf(Secret secret) {
        ByteBuffer signature = ByteBuffer.wrap(secret.sign("rendezvous", new byte[0]));
        return new UUID(signature.getLong(), signature.getLong());
    }

    /** Returns the rendezvous with its secret in the clear. The length is odd, so never the 128 of libnccl's id. */
    public byte[] toBytes() {
        Encoder out =
                new Encoder().int32(MAGIC).int8(VERSION).flag(fixed).text(host).int32(port);
        secret.write(out);
        return out.bytes(new byte[1 - out.toBytes().length % 2]).toBytes();
    }

    /** Returns whether the bytes are meant for {@link #fromBytes}, which libnccl's never are. */
    public static boolean recognizes(byte[] bytes) {
        return bytes.length % 2 == 1
                && bytes.length > Integer.BYTES
                && ByteBuffer.wrap(bytes).getInt() == MAGIC;
    }

    /** Reads the result of {@link #toBytes}, or throws {@link IllegalArgumentException}. */
    public static Rendezvous fromBytes(byte[] bytes) {
        String advice = "; pass on the id's bytes whole and unchanged";
        if (!recognizes(bytes)) {
            throw new IllegalArgumentException("these " + bytes.length + " bytes are not an id of nccl4j" + advice);
        }
        try {
            Decoder in = new Decoder(bytes);
            in.int32();
            int version = in.int8();
            if (version != VERSION) {
                throw new IllegalArgumentException("the id has format " + version + ", but this release reads format "
                        + VERSION + "; run the same release of nccl4j in every process");
            }
            boolean fixed = in.flag();
            Rendezvous rendezvous = new Rendezvous(in.text(), in.int32(), Secret.read(in), fixed);
            in.raw(in.below(2));
            return in.end(rendezvous);
        } catch (ProtocolException e) {
            throw new IllegalArgumentException("the id is damaged: it has " + e.getMessage() + advice, e);
        }
    }

    /** Closes a rendezvous that this process has opened, unless all have joined, and tells those who wait why. */
    public void withdraw(Failure why) {
        RendezvousServer.withdraw(job(), why);
    }

    boolean isFixed() {
        return fixed;
    }

    public Secret secret() {
        return secret;
    }

    InetSocketAddress resolve() {
        try {
            return new InetSocketAddress(InetAddress.getAllByName(host)[0], port);
        } catch (UnknownHostException e) {
            throw new Nccl4jException(
                    "the host of the rendezvous " + this + " is unknown here; give a name or an address that every"
                            + " rank can resolve",
                    e);
        }
    }

    /** Returns the host and the port, without the secret. */
    @Override
    public String toString() {
        return (host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host) + ":" + port;
    }
}
