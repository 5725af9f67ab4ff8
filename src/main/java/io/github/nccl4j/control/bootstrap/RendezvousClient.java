package io.github.nccl4j.control.bootstrap;

import io.github.nccl4j.control.bootstrap.RendezvousMessage.GiveUp;
import io.github.nccl4j.control.bootstrap.RendezvousMessage.NoMesh;
import io.github.nccl4j.control.bootstrap.RendezvousMessage.Register;
import io.github.nccl4j.control.bootstrap.RendezvousMessage.Welcome;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Job;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.text.Log;
import io.github.nccl4j.text.Text;
import io.github.nccl4j.wire.Dialer;
import io.github.nccl4j.wire.EventLoop;
import io.github.nccl4j.wire.FrameChannel;
import io.github.nccl4j.wire.Hello;
import io.github.nccl4j.wire.Interfaces;
import io.github.nccl4j.wire.SharedPort;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Registers one rank with a {@link RendezvousServer}, and waits until all have. */
public final class RendezvousClient implements Dialer.Callback, FrameChannel.Receiver {
    /** How long the server gets to say who is missing. */
    private static final Duration REPLY_LIMIT = Duration.ofSeconds(2);

    /** How long a rank that leaves waits for a welcome that may be on its way. The others would then count on it. */
    private static final Duration LEAVE_LIMIT = Duration.ofMillis(300);

    /** What a rank needs to make its mesh. The caller takes over one hold on the endpoint. */
    public record Joined(SharedPort endpoint, UUID job, InetSocketAddress successor) {}

    private final Rendezvous rendezvous;
    private final int rank;
    private final Deadline deadline;
    private final FailureLatch latch;
    private final EventLoop loop;
    private volatile @Nullable FrameChannel link;
    private volatile @Nullable RendezvousMessage outcome;
    private volatile @Nullable Throwable threadFailure;
    private volatile String obstacle = "did not answer";

    private RendezvousClient(Rendezvous rendezvous, int rank, Deadline deadline, FailureLatch parent) {
        this.rendezvous = rendezvous;
        this.rank = rank;
        this.deadline = deadline;
        this.latch = () -> {
            parent.checkLatch();
            if (threadFailure != null) {
                throw Failure.from("joining", rank, threadFailure).toException();
            }
        };
        this.loop = new EventLoop("join", failure -> threadFailure = failure);
    }

    /**
     * Returns when all ranks have come.
     *
     * @param existing is used again if its address suits the rendezvous
     * @param parent the communicator that is growing, whose failure ends the wait
     */
    @SuppressWarnings("try") // the server only has to be open
    public static Joined join(
            Rendezvous rendezvous,
            int rank,
            int size,
            Duration timeout,
            @Nullable SharedPort existing,
            FailureLatch parent) {
        if (size < 1 || size > Job.MAX_RANKS || rank < 0 || rank >= size) {
            throw new IllegalArgumentException("a communicator has 1 to " + Text.number(Job.MAX_RANKS)
                    + " ranks, numbered from 0, but rank " + rank + " of " + size + " was asked for");
        }
        Deadline deadline = Deadline.after(timeout);
        Log.debug(() -> "rank " + rank + " of " + size + " is joining at " + rendezvous);
        InetSocketAddress address = rendezvous.resolve();
        try (RendezvousServer server =
                rank == 0 && rendezvous.isFixed() ? RendezvousServer.at(address, rendezvous) : null) {
            return new RendezvousClient(rendezvous, rank, deadline, parent).join(address, size, existing);
        } catch (RuntimeException | Error e) {
            // No rank may have reached the id, which would then stay open for its whole lifetime.
            rendezvous.withdraw(Failure.from("joining", rank, e));
            throw e;
        }
    }

    private Joined join(InetSocketAddress address, int size, @Nullable SharedPort existing) {
        SharedPort endpoint = null;
        try {
            Hello hello = new Hello(rendezvous.job(), RendezvousServer.PURPOSE, rank, 0);
            loop.run(() -> Dialer.start(loop, address, hello, rendezvous.secret(), this));
            loop.await(() -> link != null || outcome != null, deadline, latch);
            InetAddress local =
                    Optional.ofNullable(link).orElseThrow(this::failure).localAddress();
            // Only now, or the endpoint's port could happen to be the one that rank 0 has yet to bind.
            endpoint = endpointOn(Interfaces.ofThisHost().given(local), existing);
            send(new Register(size, endpoint.address()));
            if (!loop.await(() -> outcome != null, deadline, latch) && deadline.hasPassed()) {
                send(new GiveUp(deadline.toString()));
                loop.await(() -> outcome != null, Deadline.after(REPLY_LIMIT), latch);
            }
            if (!(outcome instanceof Welcome)) {
                throw failure();
            }
        } catch (RuntimeException | Error e) {
            leave(e);
            if (!(outcome instanceof Welcome) || e instanceof Error) {
                Optional.ofNullable(endpoint).ifPresent(SharedPort::release);
                throw e;
            }
        } finally {
            loop.close();
        }
        Welcome welcome = (Welcome) Objects.requireNonNull(outcome);
        return new Joined(Objects.requireNonNull(endpoint), welcome.job(), welcome.successor());
    }

    private static SharedPort endpointOn(InetAddress local, @Nullable SharedPort existing) {
        return existing != null && existing.address().getAddress().equals(local) && existing.tryRetain()
                ? existing
                : new SharedPort(local);
    }

    private void send(RendezvousMessage message) {
        loop.run(() -> Objects.requireNonNull(link).send(message.encode()));
    }

    /** Tells the others why, since the end of the connection alone would put the blame on this rank. */
    private void leave(Throwable why) {
        if (link != null && outcome == null) {
            boolean interrupted = Thread.interrupted();
            send(new NoMesh(interrupted ? RendezvousServer.lost(rank) : Failure.from("joining", rank, why)));
            loop.await(() -> outcome != null, Deadline.after(LEAVE_LIMIT));
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private CommunicationException failure() {
        if (outcome instanceof NoMesh noMesh) {
            return noMesh.failure().toException();
        }
        if (Thread.currentThread().isInterrupted()) {
            return Failure.interrupted(rank, "join").toException();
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

    private void settle(RendezvousMessage first) {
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
            settle(new NoMesh(blame(Reason.MISMATCH, detail)));
        } else if (setback != Dialer.Setback.BROKEN && !rendezvous.isFixed()) {
            settle(new NoMesh(blame(
                    Reason.ABORTED,
                    detail + ". An id serves one communicator, and only while the process that made it lives; make a"
                            + " new one")));
        }
        return outcome == null;
    }

    @Override
    public void received(byte[] body) throws ProtocolException {
        settle(RendezvousMessage.decode(body));
    }

    @Override
    public void ended(IOException why) {
        String opener = rendezvous.isFixed() ? "rank 0" : "the process that made the id";
        settle(new NoMesh(blame(Reason.ABORTED, "closed before all had joined: " + opener + " was lost")));
    }
}
