package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.bootstrap.Rendezvous;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.regroup.Cancellation;
import io.github.nccl4j.control.regroup.RegroupRules;
import io.github.nccl4j.control.regroup.ShrinkResult;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.text.Text;
import io.github.nccl4j.wire.Endpoint;
import io.github.nccl4j.wire.Secret;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What all kinds of mesh do alike: whether one may be used, the course of a shrink and a grow, and how it ends. */
abstract class AbstractMesh implements Mesh {
    private final AtomicBoolean closed = new AtomicBoolean();
    private final AtomicBoolean inCollective = new AtomicBoolean();
    private final Cancellation cancellation = new Cancellation();
    private final Secret secret;
    private boolean shrunk;
    volatile Duration timeout;

    AbstractMesh(Secret secret, Duration timeout) {
        this.secret = secret;
        this.timeout = timeout;
    }

    /** Takes part in a shrink until there is a result, which need not include this rank, or {@code stop} throws. */
    abstract ShrinkResult agree(long completed, Set<Integer> exclude, Duration patience, FailureLatch stop);

    /** Returns this rank's part of the mesh that the shrink has agreed on. */
    abstract Mesh survivors(ShrinkResult result, Duration patience);

    /** Returns the port that a larger mesh may share. */
    abstract @Nullable Endpoint endpoint();

    /** Lets the other ranks know that this one has closed, and frees what it holds. Runs once. */
    abstract void leave();

    @Override
    public final void setTimeout(Duration timeout) {
        this.timeout = timeout;
    }

    @Override
    public final Cancellation cancellation() {
        return cancellation;
    }

    final void requireOpen() {
        if (closed.get()) {
            throw new IllegalStateException("the communicator of rank " + rank() + " is closed; make a new one");
        }
    }

    /** Runs a gather on a copy of this rank's block. One that is too large fails the job, since the others wait for it. */
    final <T> T collective(byte[] block, Function<byte[], T> gather) {
        if (!inCollective.compareAndSet(false, true)) {
            throw new IllegalStateException("two threads of rank " + rank()
                    + " are in collective calls on one communicator; make them one after the other");
        }
        try {
            requireOpen();
            member().checkLatch();
            if (block.length > MAX_GATHER_BYTES) {
                String message = "rank " + rank() + " gave " + Text.number(block.length) + " bytes to an exchange among"
                        + " the ranks, which takes at most " + Text.number(MAX_GATHER_BYTES);
                throw member().fail(Failure.of(Reason.MISMATCH, rank(), message));
            }
            return gather.apply(block.clone());
        } finally {
            inCollective.set(false);
        }
    }

    @Override
    public final Shrunk shrink(Set<Integer> exclude, Duration patience) {
        requireOpen();
        checkShrink(exclude);
        try {
            ShrinkResult result = agree(member().lastCompleted(), Set.copyOf(exclude), patience, () -> {
                cancellation.checkLatch();
                if (Thread.currentThread().isInterrupted()) {
                    throw Failure.interrupted(rank(), "shrink").toException();
                }
            });
            if (!result.ranks().contains(rank())) {
                throw result.ending(rank(), size()).toException();
            }
            shrunk = true;
            return new Shrunk(survivors(result, patience), result.ranks(), result.completed());
        } catch (RuntimeException | Error e) {
            // The others' shrink outlasts any failure, so only this rank's leaving tells them not to wait for it.
            if (!(e instanceof CommunicationException)
                    || cancellation.isCancelled()
                    || Thread.currentThread().isInterrupted()) {
                abort("shrink", e);
            }
            throw e;
        }
    }

    private void checkShrink(Set<Integer> exclude) {
        if (shrunk) {
            throw new IllegalStateException(
                    "rank " + rank() + " has already shrunk this communicator; shrink the one that it got then");
        }
        for (int rank : exclude) {
            if (rank < 0 || rank >= size() || rank == rank()) {
                throw new IllegalArgumentException(
                        "shrink on rank " + rank() + " of " + size() + " cannot exclude rank " + rank
                                + "; name other ranks only, and close those that are to leave");
            }
        }
    }

    @Override
    public final Mesh grow(@Nullable Rendezvous invitation, int newSize) {
        List<byte[]> requests = allGather(RegroupRules.growRequest(secret, invitation, newSize));
        Rendezvous shared = RegroupRules.invitation(requests, secret, rank(), newSize);
        try {
            return NetworkMesh.join(shared, rank(), newSize, timeout, this);
        } catch (CommunicationException toldToAll) {
            throw toldToAll;
        } catch (RuntimeException | Error e) {
            // This rank may not have reached the rendezvous, where the others wait.
            member().latch("grow", e);
            throw e;
        }
    }

    @Override
    public final void close() {
        if (!closed.compareAndSet(false, true)) {
            return;
        }
        if (inCollective.get()) {
            member().latch(Failure.of(
                    Reason.ABORTED, rank(), "rank " + rank() + " was closed while another thread was in a call"));
        }
        member().depart();
        member().detach();
        leave();
    }
}
