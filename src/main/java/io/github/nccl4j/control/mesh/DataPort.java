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
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Makes one rank's data connections, and holds those that have come before it asked for them. */
final class DataPort implements Listener.Gate {
    private static final String PREFIX = "data:";
    private static final int MAX_PURPOSE_CHARS = 100;

    /** A wait that is shorter than this is not worth a control link to see whether the peer is still there. */
    private static final Duration PROBE_DELAY = Duration.ofMillis(200);

    private record Caller(int peer, String purpose) {}

    private final EventLoop loop;
    private final RankIdentity badge;
    private final Member member;
    private final Supplier<Duration> timeout;
    private final IntPredicate gone;
    private final Map<Caller, ArrayDeque<SocketChannel>> unclaimed = new HashMap<>();
    private final Map<String, IntConsumer> listeners = new HashMap<>();
    private boolean closed;

    DataPort(EventLoop loop, RankIdentity badge, Member member, Supplier<Duration> timeout, IntPredicate gone) {
        this.loop = loop;
        this.badge = badge;
        this.member = member;
        this.timeout = timeout;
        this.gone = gone;
    }

    @Override
    public @Nullable Secret secretFor(Hello hello) {
        return !closed && hello.purpose().startsWith(PREFIX) && hello.from() < badge.size() ? badge.secret() : null;
    }

    @Override
    public void admitted(Hello hello, FrameChannel link) {
        if (closed) {
            link.close();
        } else {
            unclaimed
                    .computeIfAbsent(new Caller(hello.from(), hello.purpose()), unused -> new ArrayDeque<>())
                    .add(link.detach());
            listeners.getOrDefault(hello.purpose(), _ -> {}).accept(hello.from());
        }
    }

    void onConnect(String purpose, IntConsumer listener) {
        loop.run(() -> listeners.put(PREFIX + purpose, listener));
    }

    SocketChannel connect(int peer, String purpose, IntFunction<InetSocketAddress> addresses) {
        check(peer, purpose);
        ArrayDeque<SocketChannel> made = new ArrayDeque<>();
        Dialer.Observer observer = new Dialer.Observer() {
            @Override
            public void connected(FrameChannel link) {
                made.add(link.detach());
            }

            @Override
            public boolean retries(Dialer.Setback setback, String detail) {
                return true;
            }
        };
        Dialer dial = loop.get(() -> Dialer.start(
                loop, addresses.apply(peer), badge.hello(PREFIX + purpose, peer), badge.secret(), observer));
        try {
            await(peer, "the connection \"" + purpose + "\" to rank " + peer, () -> !made.isEmpty());
            return loop.get(made::remove);
        } finally {
            loop.run(() -> {
                dial.cancel();
                made.forEach(Sockets::close);
            });
        }
    }

    SocketChannel accept(int peer, String purpose) {
        check(peer, purpose);
        Caller caller = new Caller(peer, PREFIX + purpose);
        List<SocketChannel> taken = new ArrayList<>();
        await(
                peer,
                "the connection \"" + purpose + "\" from rank " + peer,
                () -> !taken.isEmpty() || claim(caller, taken));
        return taken.getFirst();
    }

    private boolean claim(Caller caller, List<SocketChannel> taken) {
        ArrayDeque<SocketChannel> waiting = unclaimed.get(caller);
        if (waiting == null) {
            return false;
        }
        taken.add(waiting.remove());
        if (waiting.isEmpty()) {
            unclaimed.remove(caller);
        }
        return true;
    }

    private void check(int peer, String purpose) {
        if (peer < 0 || peer >= badge.size() || purpose.length() > MAX_PURPOSE_CHARS) {
            throw new IllegalArgumentException("a data connection needs a peer from 0 to " + (badge.size() - 1)
                    + " and a purpose of at most " + MAX_PURPOSE_CHARS + " characters, but got " + peer + " and \""
                    + purpose + "\"");
        }
        member.checkLatch();
    }

    private void await(int peer, String what, BooleanSupplier ready) {
        MeshWait wait = new MeshWait(loop, member, what, Deadline.after(timeout.get()));
        Deadline quiet = Deadline.after(PROBE_DELAY);
        if (!wait.until(() -> ready.getAsBoolean() || closed || (quiet.hasPassed() && gone.test(peer)))) {
            throw wait.expired(survey -> List.of(peer));
        }
        if (!loop.get(ready::getAsBoolean)) {
            throw wait.abandonedBy(loop.get(() -> closed) ? badge.rank() : peer);
        }
    }

    /** Closes the connections that nobody asked for. Needs the loop's lock. */
    void close() {
        closed = true;
        unclaimed.values().forEach(channels -> channels.forEach(Sockets::close));
        unclaimed.clear();
    }
}
