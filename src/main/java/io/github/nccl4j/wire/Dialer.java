package io.github.nccl4j.wire;

import io.github.nccl4j.sync.Deadline;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Calls a {@link Listener} until it gets an authenticated link or is told to stop. It has no deadline of its own. */
public final class Dialer {
    private static final long FIRST_PAUSE_MILLIS = 2;
    private static final long LONGEST_PAUSE_MILLIS = 200;

    /**
     * The JDK throws the same exception for a refused connection and for one that timed out, and its text depends on the
     * locale. Linux takes at least 3 s to time out, so an earlier exception is a refusal.
     */
    private static final Duration REFUSAL_LIMIT = Duration.ofMillis(2500);

    /** Why one attempt failed. */
    public enum Setback {
        /** The host is up, and nothing listens on the port. */
        REFUSED,
        /** The listener serves no such job, or not yet. */
        UNEXPECTED,
        /** The listener has another secret or another version. */
        INCOMPATIBLE,
        /** Anything else. */
        BROKEN
    }

    /** Hears how a dial goes. */
    public interface Callback {
        void connected(FrameChannel link);

        /**
         * Returns whether to try again.
         *
         * @param detail what the other end did, such as "refused the connection"
         */
        boolean retries(Setback setback, String detail);
    }

    private final EventLoop loop;
    private final InetSocketAddress address;
    private final Hello hello;
    private final Secret secret;
    private final Callback callback;
    private long pauseMillis = FIRST_PAUSE_MILLIS;
    private @Nullable SocketChannel channel;
    private boolean over;

    private Dialer(EventLoop loop, InetSocketAddress address, Hello hello, Secret secret, Callback callback) {
        this.loop = loop;
        this.address = address;
        this.hello = hello;
        this.secret = secret;
        this.callback = callback;
    }

    /** Starts to call. The callback hears nothing before this returns. */
    public static Dialer start(
            EventLoop loop, InetSocketAddress address, Hello hello, Secret secret, Callback callback) {
        Dialer dial = new Dialer(loop, address, hello, secret, callback);
        loop.after(Duration.ZERO, dial::attempt);
        return dial;
    }

    /** Stops calling. A link that the callback already has stays open. */
    public void cancel() {
        over = true;
        hangUp();
    }

    private void hangUp() {
        if (channel != null) {
            loop.discard(channel);
            channel = null;
        }
    }

    private void attempt() {
        if (over) {
            return;
        }
        Deadline refusal = Deadline.after(REFUSAL_LIMIT);
        try {
            SocketChannel opened = SocketChannel.open(Sockets.family(address.getAddress()));
            channel = opened;
            // Lets a listener bind the port that this socket happens to get, now or while it lingers.
            opened.setOption(StandardSocketOptions.SO_REUSEADDR, true);
            loop.watch(opened, SelectionKey.OP_CONNECT, () -> finishConnecting(opened, refusal));
            if (opened.connect(address)) {
                finishConnecting(opened, refusal);
            }
        } catch (IOException | UnsupportedOperationException e) {
            unreachable(e, refusal);
        }
    }

    private void finishConnecting(SocketChannel opened, Deadline refusal) {
        try {
            if (!opened.finishConnect()) {
                return;
            }
            if (opened.getLocalAddress().equals(address)) {
                throw new ConnectException("TCP connected the socket to itself, so the port is free");
            }
            new CallerHandshake(new FrameChannel(loop, opened)).greet();
        } catch (IOException e) {
            unreachable(e, refusal);
        }
    }

    private void unreachable(Exception why, Deadline refusal) {
        if (why instanceof ConnectException && !refusal.hasPassed()) {
            failed(Setback.REFUSED, "refused the connection");
        } else {
            failed(Setback.BROKEN, "could not be reached (" + why.getMessage() + ")");
        }
    }

    private void failed(Setback setback, String detail) {
        hangUp();
        if (callback.retries(setback, detail)) {
            loop.after(Duration.ofMillis(pauseMillis), this::attempt);
            pauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE_MILLIS);
        }
    }

    /** The caller's side of one handshake. */
    private final class CallerHandshake implements FrameChannel.Receiver {
        private final FrameChannel link;
        private final byte[] nonce = Secret.nonce();
        private @Nullable Handshake handshake;

        CallerHandshake(FrameChannel link) {
            this.link = link;
        }

        void greet() {
            link.shakeHands(this);
            link.send(hello.write(new Encoder()).raw(nonce).toBytes());
        }

        @Override
        public void received(byte[] body) {
            if (handshake == null && body.length == Secret.BYTES) {
                handshake = new Handshake(secret, hello, nonce, body);
                link.send(handshake.proof(Handshake.Role.CALLER));
            } else if (handshake == null) {
                failed(Setback.UNEXPECTED, "belongs to another job");
            } else if (handshake.accepts(Handshake.Role.LISTENER, body)) {
                channel = null;
                callback.connected(link);
            } else {
                failed(Setback.INCOMPATIBLE, "has another secret; give every rank of the job the same one");
            }
        }

        @Override
        public void ended(IOException why) {
            if (why instanceof Frames.OtherVersionException) {
                failed(Setback.INCOMPATIBLE, String.valueOf(why.getMessage()));
            } else {
                failed(Setback.BROKEN, "broke off the handshake (" + why.getMessage() + ")");
            }
        }
    }
}
