package io.github.nccl4j.control.bootstrap;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.control.mesh.MeshEndpoint;
import io.github.nccl4j.control.mesh.Message;
import io.github.nccl4j.control.mesh.MessageCodec;
import io.github.nccl4j.control.mesh.NetworkMesh;
import io.github.nccl4j.control.mesh.RankIdentity;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.text.Log;
import io.github.nccl4j.text.Text;
import io.github.nccl4j.wire.Dialer;
import io.github.nccl4j.wire.EventLoop;
import io.github.nccl4j.wire.FrameChannel;
import io.github.nccl4j.wire.Hello;
import io.github.nccl4j.wire.Interfaces;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One rank's visit to a {@link RendezvousServer}, from which it comes away with a mesh. */
public final class RendezvousClient implements Dialer.Observer, FrameChannel.Receiver {
    /** How long the reception gets to say who is missing. */
    private static final Duration REPLY_LIMIT = Duration.ofSeconds(2);

    private final EventLoop loop;
    private final Rendezvous rendezvous;
    private final int rank;
    private final int size;
    private final Deadline deadline;
    private @Nullable FrameChannel link;
    private @Nullable Message outcome;
    private String obstacle = "did not answer";

    private RendezvousClient(EventLoop loop, Rendezvous rendezvous, int rank, int size, Deadline deadline) {
        this.loop = loop;
        this.rendezvous = rendezvous;
        this.rank = rank;
        this.size = size;
        this.deadline = deadline;
    }

    /** Joins a mesh, on the given node if its address suits the rendezvous. */
    @SuppressWarnings("try") // the reception only has to be open
    public static Mesh join(
            Rendezvous rendezvous, int rank, int size, Duration timeout, @Nullable MeshEndpoint existing) {
        if (size < 1 || size > Mesh.MAX_RANKS || rank < 0 || rank >= size) {
            throw new IllegalArgumentException("a communicator has 1 to " + Text.number(Mesh.MAX_RANKS)
                    + " ranks, numbered from 0, but rank " + rank + " of " + size + " was asked for");
        }
        Deadline deadline = Deadline.after(timeout);
        Log.debug(() -> "rank " + rank + " of " + size + " is joining at " + rendezvous);
        InetSocketAddress address = rendezvous.resolve();
        try (RendezvousServer reception =
                        rank == 0 && rendezvous.isFixed() ? new RendezvousServer(address, rendezvous.secret()) : null;
                EventLoop loop = EventLoop.start("nccl4j-join")) {
            return new RendezvousClient(loop, rendezvous, rank, size, deadline).visit(address, existing);
        }
    }

    private Mesh visit(InetSocketAddress address, @Nullable MeshEndpoint existing) {
        Hello hello = new Hello(RendezvousServer.JOB, RendezvousServer.PURPOSE, rank, 0);
        loop.run(() -> Dialer.start(loop, address, hello, rendezvous.secret(), this));
        loop.await(() -> link != null || outcome != null, deadline);
        FrameChannel reception = loop.get(() -> Optional.ofNullable(link)).orElseThrow(() -> loop.get(this::failure));
        // Only now, or the node's port could happen to be the one that rank 0 has yet to bind.
        MeshEndpoint node = nodeOn(Interfaces.ofThisHost().given(reception.localAddress()), existing);
        Message.Welcome welcome;
        try {
            welcome = loop.get(() -> register(reception, node.address()));
        } catch (RuntimeException e) {
            node.release();
            throw e;
        }
        loop.close();
        RankIdentity badge = new RankIdentity(welcome.job(), rendezvous.secret(), rank, size);
        return NetworkMesh.discover(node, badge, welcome.successor(), deadline.limit());
    }

    private static MeshEndpoint nodeOn(InetAddress local, @Nullable MeshEndpoint existing) {
        if (existing == null || !existing.address().getAddress().equals(local)) {
            return new MeshEndpoint(local);
        }
        existing.retain();
        return existing;
    }

    private Message.Welcome register(FrameChannel reception, InetSocketAddress address) {
        reception.send(MessageCodec.encode(new Message.Register(size, address)));
        if (!loop.await(() -> outcome != null, deadline) && deadline.hasPassed()) {
            reception.send(MessageCodec.encode(new Message.GiveUp(deadline.toString())));
            loop.await(() -> outcome != null, Deadline.after(REPLY_LIMIT));
        }
        if (outcome instanceof Message.Welcome welcome) {
            return welcome;
        }
        throw failure();
    }

    private CommunicationException failure() {
        if (outcome instanceof Message.Failed failed) {
            return failed.failure().toException();
        }
        if (Thread.currentThread().isInterrupted()) {
            return Failure.of(Reason.ABORTED, rank, "rank " + rank + " was interrupted while it joined")
                    .toException();
        }
        String advice = rendezvous.isFixed()
                ? ", for " + deadline + ". Rank 0 opens it: check that rank 0 has started, and on that host"
                : ", for " + deadline + ". Check that the process which made the id can be reached";
        return blame(Reason.TIMEOUT, obstacle + advice).toException();
    }

    private Failure blame(Reason reason, String what) {
        return new Failure(
                reason,
                rendezvous.isFixed() ? List.of(0) : List.of(),
                "rank " + rank + " cannot join: the rendezvous at " + rendezvous + " " + what,
                null);
    }

    private void settle(Message first) {
        if (outcome == null) {
            outcome = first;
        }
    }

    @Override
    public void connected(FrameChannel made) {
        link = made;
        made.listen(this);
    }

    @Override
    public boolean retries(Dialer.Setback setback, String detail) {
        obstacle = detail;
        if (setback == Dialer.Setback.INCOMPATIBLE) {
            settle(new Message.Failed(blame(Reason.MISMATCH, detail)));
        } else if (setback != Dialer.Setback.BROKEN && !rendezvous.isFixed()) {
            settle(new Message.Failed(blame(
                    Reason.ABORTED,
                    detail + ". An id serves one communicator, and only while the process that made it lives; make a"
                            + " new one")));
        }
        return outcome == null;
    }

    @Override
    public void received(byte[] body) throws ProtocolException {
        settle(MessageCodec.decode(body, Mesh.MAX_RANKS));
    }

    @Override
    public void ended(IOException why) {
        String opener = rendezvous.isFixed() ? "rank 0" : "the process that made the id";
        settle(new Message.Failed(blame(Reason.ABORTED, "closed before all had joined: " + opener + " was lost")));
    }
}
