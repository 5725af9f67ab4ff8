package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.wire.Dialer;
import io.github.nccl4j.wire.EventLoop;
import io.github.nccl4j.wire.FrameChannel;
import io.github.nccl4j.wire.Hello;
import io.github.nccl4j.wire.Listener;
import io.github.nccl4j.wire.Secret;
import io.github.nccl4j.wire.Sockets;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Makes one rank's data connections, and holds those that have come before it asked for them. No method waits for a peer.
 * A purpose is a word that tells a pair's connections apart, and may be used again.
 */
public final class DataPort implements Listener.Acceptor {
    private static final String PREFIX = "data:";

    /** A wait that is shorter than this is not worth a control link to see whether the peer is still there. */
    private static final Duration PROBE_DELAY = Duration.ofMillis(200);

    private record Caller(int peer, String purpose) {}

    private final EventLoop loop;
    private final RankIdentity identity;
    private final Member member;
    private final IntFunction<InetSocketAddress> addresses;
    private final IntPredicate gone;
    private final Map<Caller, Queue<SocketChannel>> unclaimed = new HashMap<>();
    private final Map<String, IntConsumer> listeners = new HashMap<>();
    private boolean closed;

    DataPort(
            EventLoop loop,
            RankIdentity identity,
            Member member,
            IntFunction<InetSocketAddress> addresses,
            IntPredicate gone) {
        this.loop = loop;
        this.identity = identity;
        this.member = member;
        this.addresses = addresses;
        this.gone = gone;
    }

    @Override
    public @Nullable Secret secretFor(Hello hello) {
        return hello.purpose().startsWith(PREFIX) && hello.from() < identity.size() ? identity.secret() : null;
    }

    @Override
    public void admitted(Hello hello, FrameChannel link) {
        if (closed) {
            link.close();
        } else {
            unclaimed(hello.from(), hello.purpose()).add(link.detach());
            listeners.getOrDefault(hello.purpose(), _ -> {}).accept(hello.from());
        }
    }

    /** Tells the listener of each rank that connects with this purpose from now on. It runs on the mesh's own thread. */
    public void onConnect(String purpose, IntConsumer listener) {
        loop.run(() -> listeners.put(PREFIX + purpose, listener));
    }

    /** Starts to open a connection, which the peer gets from {@link #accept}. It is made whether or not the peer calls that. */
    public PendingSocket connect(int peer, String purpose) {

        PendingSocket pending = new PendingSocket(peer, new ConcurrentLinkedQueue<>());
        Hello hello = identity.hello(PREFIX + purpose, peer);
        loop.run(() -> pending.dialer = Dialer.start(loop, addresses.apply(peer), hello, identity.secret(), pending));
        return pending;
    }

    /** Returns the other end of the peer's {@link #connect} with this purpose, which may have come already. */
    public PendingSocket accept(int peer, String purpose) {

        return new PendingSocket(peer, loop.get(() -> unclaimed(peer, PREFIX + purpose)));
    }

    private Queue<SocketChannel> unclaimed(int peer, String purpose) {
        return unclaimed.computeIfAbsent(new Caller(peer, purpose), _ -> new ConcurrentLinkedQueue<>());
    }

    /** Closes the connections that nobody has taken, and all that come later. */
    public void close() {
        loop.run(() -> {
            closed = true;
            unclaimed.values().forEach(DataPort::closeAll);
        });
    }

    private static void closeAll(Queue<SocketChannel> sockets) {
        sockets.forEach(Sockets::close);
        sockets.clear();
    }

    /** A connection that is on its way. Its taker sets the deadline. */
    public final class PendingSocket implements Dialer.Callback {
        private final int peer;
        private final Queue<SocketChannel> arrived;
        private final Deadline probeTime = Deadline.after(PROBE_DELAY);
        private @Nullable Dialer dialer;

        private PendingSocket(int peer, Queue<SocketChannel> arrived) {
            this.peer = peer;
            this.arrived = arrived;
        }

        /**
         * Returns the connection if it has come: in blocking mode, with {@code TCP_NODELAY}, and the caller's to close.
         *
         * @throws CommunicationException if the job has failed, or the peer has closed or died, which fails it
         */
        public @Nullable SocketChannel poll() {
            boolean hopeless = probeTime.hasPassed() && loop.get(() -> gone.test(peer));
            SocketChannel socket = arrived.poll();
            if (socket == null) {
                member.checkLatch();
                if (hopeless) {
                    throw new MeshWait(loop, member, "a data connection", probeTime).abandonedBy(peer);
                }
            }
            return socket;
        }

        /** Gives up on a connection that this rank has begun to open. */
        public void cancel() {
            loop.run(() -> {
                if (dialer != null) {
                    dialer.cancel();
                    closeAll(arrived);
                }
            });
        }

        @Override
        public void connected(FrameChannel link) {
            arrived.add(link.detach());
        }

        @Override
        public boolean retries(Dialer.Setback setback, String detail) {
            return true;
        }
    }
}
