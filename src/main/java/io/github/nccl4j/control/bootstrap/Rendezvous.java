package io.github.nccl4j.control.bootstrap;

import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.sync.Deadline;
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
import org.jspecify.annotations.Nullable;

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
    private final @Nullable RendezvousServer reception;

    private Rendezvous(String host, int port, Secret secret, boolean fixed, @Nullable RendezvousServer reception) {
        if (host.isBlank() || host.length() > MAX_HOST_CHARS || port < 1 || port > MAX_PORT) {
            throw new IllegalArgumentException(
                    "a rendezvous needs a host and a port from 1 to 65535, but got \"" + host + "\" and " + port);
        }
        this.host = host;
        this.port = port;
        this.secret = secret;
        this.fixed = fixed;
        this.reception = reception;
    }

    /**
     * Returns a place agreed in advance. Rank 0 binds it for the time of each {@link Mesh#join}, so it serves any number
     * of meshes, one after another.
     *
     * @param host a name or an IPv4 or IPv6 address of rank 0's host
     */
    public static Rendezvous fixed(String host, int port, byte[] secret) {
        return new Rendezvous(host, port, Secret.of(secret), true, null);
    }

    /** Opens a rendezvous on the interface that {@code NCCL_SOCKET_IFNAME}, or else NCCL's order of preference, picks. */
    public static Rendezvous open(Duration lifetime) {
        return open(Interfaces.ofThisHost().preferred(), lifetime);
    }

    /**
     * Opens a rendezvous for one mesh, on a free port and with a fresh secret. This process need not be a rank, but must
     * live until all have joined. The port closes then, or when the lifetime passes before the first rank comes.
     */
    public static Rendezvous open(InetAddress address, Duration lifetime) {
        Duration checked = Deadline.after(lifetime).limit();
        Secret secret = Secret.fresh();
        RendezvousServer reception = new RendezvousServer(new InetSocketAddress(address, 0), secret);
        reception.expireAfter(checked);
        return new Rendezvous(address.getHostAddress(), reception.address().getPort(), secret, false, reception);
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
            Rendezvous rendezvous = new Rendezvous(in.text(), in.int32(), Secret.read(in), fixed, null);
            in.raw(in.below(2));
            return in.end(rendezvous);
        } catch (ProtocolException e) {
            throw new IllegalArgumentException("the id is damaged: it has " + e.getMessage() + advice, e);
        }
    }

    /** Closes a rendezvous that {@link #open} returned, unless all have joined, and tells those who wait why. */
    public void withdraw(String why) {
        if (reception != null) {
            reception.withdraw(why);
        }
    }

    boolean isFixed() {
        return fixed;
    }

    Secret secret() {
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
