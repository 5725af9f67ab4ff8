package io.github.nccl4j.control.mesh;

import io.github.nccl4j.wire.Dialer;
import io.github.nccl4j.wire.EventLoop;
import io.github.nccl4j.wire.FrameChannel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One rank's control connections: always to its neighbours, and to other ranks once there is a need. Two ranks that call
 * each other at once keep both links and each sends on its first. Used under the loop's lock.
 */
final class ControlLinks {
    static final String PURPOSE = "control";

    /** What the links report. */
    interface Inbox {
        /** Returns what a peer must be told first on a new link, since it may have missed it. */
        List<Message> greeting();

        void received(int peer, Message message) throws ProtocolException;

        /** Returns whether a peer whose port does not yet know this job has given it up. */
        boolean willNeverCome(int peer);

        /** The last link to the peer has ended, or its port is closed. */
        void lost(int peer, String how);
    }

    private final EventLoop loop;
    private final RankIdentity identity;
    private final Inbox inbox;
    private final Map<Integer, InetSocketAddress> addresses = new HashMap<>();
    private final Map<Integer, Peer> peers = new HashMap<>();
    private boolean closed;

    ControlLinks(EventLoop loop, RankIdentity identity, Inbox inbox) {
        this.loop = loop;
        this.identity = identity;
        this.inbox = inbox;
    }

    void learn(int rank, InetSocketAddress address) {
        addresses.put(rank, address);
    }

    /** Returns whether the rank's address is known, as all are once the mesh is made. */
    boolean knows(int rank) {
        return addresses.containsKey(rank);
    }

    InetSocketAddress address(int rank) {
        return Objects.requireNonNull(addresses.get(rank));
    }

    private Peer peer(int rank) {
        return peers.computeIfAbsent(rank, Peer::new);
    }

    /** Calls the rank, unless that is done, under way or pointless. */
    void open(int rank) {
        Peer peer = peer(rank);
        if (!closed && peer.open.isEmpty() && peer.dial == null && !peer.left && knows(rank)) {
            peer.dial = Dialer.start(loop, address(rank), identity.hello(PURPOSE, rank), identity.secret(), peer);
        }
    }

    /** Takes a link that the rank has opened. */
    void admitted(int rank, FrameChannel link) {
        peer(rank).add(link);
    }

    /** Sends now, or when there is a link. */
    void send(int rank, Message message) {
        peer(rank).send(message.encode());
    }

    /** Sends what soon goes stale, unless that means queueing it for a rank that is not linked or does not read. */
    void offer(int rank, Message message) {
        if (!peer(rank).open.isEmpty() && isFlushed(rank)) {
            send(rank, message);
        }
    }

    /** Sends to every rank that is linked now. Later links get the {@linkplain Inbox#greeting greeting} instead. */
    void broadcast(Message message) {
        byte[] body = message.encode();
        peers.values().stream().filter(peer -> !peer.open.isEmpty()).forEach(peer -> peer.send(body));
    }

    /** Returns whether all that was sent to the rank is on its way, or never can be. */
    boolean isFlushed(int rank) {
        Peer peer = peer(rank);
        return peer.unsent.isEmpty() && peer.open.stream().allMatch(FrameChannel::isFlushed);
    }

    /** Returns whether the rank has closed its mesh or died, and all that it sent has been read. Silence is not enough. */
    boolean isGone(int rank) {
        Peer peer = peers.get(rank);
        return peer != null && peer.left && peer.open.isEmpty();
    }

    /** Like {@link #isGone}, and makes sure that a later answer is up to date. */
    boolean probe(int rank) {
        if (rank != identity.rank()) {
            open(rank);
        }
        return isGone(rank);
    }

    boolean canReach(int rank) {
        return knows(rank) || hasMet(rank);
    }

    /** Returns whether the rank is linked to this one, or gone. */
    boolean hasMet(int rank) {
        return peer(rank).left || !peer(rank).open.isEmpty();
    }

    long bytesSent() {
        return all().mapToLong(FrameChannel::bytesSent).sum();
    }

    private Stream<FrameChannel> all() {
        return peers.values().stream().flatMap(peer -> peer.open.stream());
    }

    /** Sends these last frames on every link, and starts to close it. */
    void close(List<byte[]> lastFrames) {
        closed = true;
        peers.values().forEach(Peer::hangUp);
        all().forEach(link -> link.finish(lastFrames));
    }

    boolean isClosing() {
        return closed;
    }

    boolean areClosed() {
        return all().noneMatch(FrameChannel::isOpen);
    }

    private final class Peer implements Dialer.Callback {
        private final int rank;
        private final List<FrameChannel> open = new ArrayList<>();
        private final List<byte[]> unsent = new ArrayList<>();
        private @Nullable Dialer dial;
        private boolean left;

        Peer(int rank) {
            this.rank = rank;
        }

        void send(byte[] body) {
            if (!open.isEmpty()) {
                open.getFirst().send(body);
            } else if (!left) {
                unsent.add(body);
            }
        }

        void hangUp() {
            if (dial != null) {
                dial.cancel();
                dial = null;
            }
        }

        void add(FrameChannel link) {
            open.add(link);
            link.listen(new FrameChannel.Receiver() {
                @Override
                public void received(byte[] body) throws ProtocolException {
                    Message message = Message.decode(body, identity.size());
                    left |= message instanceof Message.Closed;
                    inbox.received(rank, message);
                }

                @Override
                public void ended(IOException why) {
                    open.remove(link);
                    if (open.isEmpty()) {
                        inbox.lost(
                                rank,
                                why instanceof ProtocolException
                                        ? "it sent " + why.getMessage()
                                        : "its connection ended");
                    }
                }
            });
            inbox.greeting().forEach(message -> link.send(message.encode()));
            unsent.forEach(link::send);
            unsent.clear();
        }

        @Override
        public void connected(FrameChannel link) {
            dial = null;
            add(link);
        }

        @Override
        public boolean retries(Dialer.Setback setback, String detail) {
            boolean refused = setback == Dialer.Setback.REFUSED;
            if (!refused && !(setback == Dialer.Setback.UNEXPECTED && inbox.willNeverCome(rank))) {
                return true;
            }
            dial = null;
            left = true;
            unsent.clear();
            if (open.isEmpty()) {
                inbox.lost(
                        rank, refused ? "its host refused the connection" : "it left while the communicator was made");
            }
            return false;
        }
    }
}
