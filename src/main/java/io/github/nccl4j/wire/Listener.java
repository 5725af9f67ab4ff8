package io.github.nccl4j.wire;

import io.github.nccl4j.sync.Deadline;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A port that passes on only connections whose callers have proved that they know the secret. */
public final class Listener {
    /** Beyond this many unfinished handshakes the oldest is dropped. A rank that was dropped calls again. */
    static final int MAX_UNVERIFIED = 256;

    private static final Duration HANDSHAKE_LIMIT = Duration.ofSeconds(30);
    private static final Duration SWEEP_PERIOD = Duration.ofSeconds(5);
    private static final Duration ACCEPT_PAUSE = Duration.ofMillis(100);
    private static final int BACKLOG = 4096;
    private static final int ACCEPTS_PER_TURN = 16;

    /** Decides who may come in, and takes them. */
    public interface Acceptor {
        /** Returns null if nobody here expects this call, or not yet. */
        @Nullable
        Secret secretFor(Hello hello);

        void admitted(Hello hello, FrameChannel link);

        /** Notes a caller that looked like a rank. It is unauthenticated, so good for a hint in a message and no more. */
        default void rejected(String who) {}
    }

    private final EventLoop loop;
    private final ServerSocketChannel channel;
    private final SelectionKey key;
    private final InetSocketAddress address;
    private final Acceptor acceptor;
    private final LinkedHashSet<Unverified> unverified = new LinkedHashSet<>();
    private boolean sweeping;

    private Listener(EventLoop loop, ServerSocketChannel channel, Acceptor acceptor) throws IOException {
        this.loop = loop;
        this.channel = channel;
        this.acceptor = acceptor;
        this.address = (InetSocketAddress) channel.getLocalAddress();
        this.key = loop.watch(channel, SelectionKey.OP_ACCEPT, this::accept);
    }

    /** Listens on this address alone. Port 0 picks a free one. */
    public static Listener open(EventLoop loop, InetSocketAddress address, Acceptor acceptor) throws IOException {
        ServerSocketChannel channel = ServerSocketChannel.open(Sockets.family(address.getAddress()));
        try {
            channel.setOption(StandardSocketOptions.SO_REUSEADDR, true);
            return new Listener(loop, channel.bind(address, BACKLOG), acceptor);
        } catch (IOException | RuntimeException e) {
            Sockets.close(channel);
            throw e;
        }
    }

    public InetSocketAddress address() {
        return address;
    }

    public void close() {
        loop.discard(channel);
        List.copyOf(unverified).forEach(Unverified::drop);
    }

    private void accept() {
        try {
            for (int turn = 0; turn < ACCEPTS_PER_TURN; turn++) {
                SocketChannel accepted = channel.accept();
                if (accepted == null) {
                    return;
                }
                greet(accepted);
            }
        } catch (IOException e) {
            // Out of descriptors, most likely. The port stays ready, so trying again at once would spin.
            acceptor.rejected("a connection could not be accepted: " + e.getMessage());
            key.interestOps(0);
            loop.after(ACCEPT_PAUSE, () -> {
                if (key.isValid()) {
                    key.interestOps(SelectionKey.OP_ACCEPT);
                }
            });
        }
    }

    private void greet(SocketChannel accepted) {
        try {
            Unverified caller = new Unverified(new FrameChannel(loop, accepted));
            caller.link.shakeHands(caller);
            unverified.add(caller);
        } catch (IOException e) {
            loop.discard(accepted);
        }
        if (unverified.size() > MAX_UNVERIFIED) {
            unverified.getFirst().drop();
        }
        if (!sweeping) {
            sweep();
        }
    }

    private void sweep() {
        while (!unverified.isEmpty() && unverified.getFirst().deadline.hasPassed()) {
            unverified.getFirst().drop();
        }
        sweeping = !unverified.isEmpty();
        if (sweeping) {
            loop.after(SWEEP_PERIOD, this::sweep);
        }
    }

    /** The listener's side of one handshake. */
    private final class Unverified implements FrameChannel.Receiver {
        private final FrameChannel link;
        private final Deadline deadline = Deadline.after(HANDSHAKE_LIMIT);
        private @Nullable Hello hello;
        private @Nullable Handshake handshake;

        Unverified(FrameChannel link) {
            this.link = link;
        }

        @Override
        public void received(byte[] body) throws ProtocolException {
            if (hello == null || handshake == null) {
                challenge(new Decoder(body));
            } else if (handshake.accepts(Handshake.Role.CALLER, body)) {
                unverified.remove(this);
                link.send(handshake.proof(Handshake.Role.LISTENER));
                acceptor.admitted(hello, link);
            } else {
                acceptor.rejected("a caller that claimed to be rank " + hello.from() + " had another secret");
                deny();
            }
        }

        private void challenge(Decoder in) throws ProtocolException {
            hello = Hello.read(in);
            byte[] theirs = in.end(in.raw(Secret.BYTES));
            Secret secret = acceptor.secretFor(hello);
            if (secret == null) {
                deny();
                return;
            }
            byte[] ours = Secret.nonce();
            handshake = new Handshake(secret, hello, theirs, ours);
            link.send(ours);
        }

        @Override
        public void ended(IOException why) {
            unverified.remove(this);
            if (why instanceof Frames.OtherVersionException) {
                acceptor.rejected("a caller " + why.getMessage());
                deny(); // the frame's header tells the caller our version
            }
        }

        private void deny() {
            link.send(new byte[0]);
            drop();
        }

        void drop() {
            unverified.remove(this);
            link.close();
        }
    }
}
