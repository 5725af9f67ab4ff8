package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.bootstrap.Rendezvous;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.regroup.Cancellation;
import io.github.nccl4j.control.regroup.RegroupRules;
import io.github.nccl4j.control.regroup.ShrinkResult;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.text.Text;
import io.github.nccl4j.wire.Secret;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One rank's authenticated connection to all other ranks of a communicator.
 *
 * <p>{@link #allGather}, {@link #split}, {@link #shrink} and {@link #grow} are collective: every rank makes them in the
 * same order, one at a time. Any thread may call the other methods at any time.
 *
 * <p>Every wait is bounded by the timeout that the mesh was made with, which new meshes inherit. A wait that passes it
 * or is interrupted fails the job, and the job's failure ends every wait at once with a {@link CommunicationException}.
 * Only {@link #shrink} and {@link #close} work after that. A shrink that is interrupted or cancelled closes the mesh.
 */
public abstract sealed class Mesh implements AutoCloseable permits LocalMesh, NetworkMesh {
    /** The most that one rank may give to {@link #allGather}. */
    public static final int MAX_GATHER_BYTES = 1 << 20;

    /**
     * What is left after a {@link #shrink}. All survivors get the same ranks and the same call.
     *
     * @param oldRanks for each new rank, the rank that it had; ascending
     * @param lastCompletedCall the number of the last call that every survivor had {@linkplain Member#completed
     *     completed}, or 0
     */
    public record Shrunk(Mesh mesh, List<Integer> oldRanks, long lastCompletedCall) {}

    private final AtomicBoolean closed = new AtomicBoolean();
    private final AtomicBoolean inCollective = new AtomicBoolean();
    private final Cancellation cancellation = new Cancellation();
    private final Secret secret;
    private boolean shrunk;
    volatile Duration timeout;

    Mesh(Secret secret, Duration timeout) {
        this.secret = secret;
        this.timeout = timeout;
    }

    /**
     * Returns when all ranks have joined. They may start in any order, and may be threads of one process. With a
     * loopback rendezvous the rank listens on loopback only.
     */
    public static Mesh join(Rendezvous rendezvous, int rank, int size, Duration timeout) {
        return NetworkMesh.join(rendezvous, rank, size, timeout, null);
    }

    /** Returns all ranks of a mesh in this process. They open no socket, except for {@link #dataPort} or {@link #grow}. */
    public static List<Mesh> inProcess(int size, Duration timeout) {
        return LocalMesh.create(size, timeout);
    }

    public int rank() {
        return member().rank();
    }

    public int size() {
        return member().size();
    }

    /** Returns this rank's place in the job, through which failures reach all ranks. */
    public abstract Member member();

    /** Sets the timeout of this rank's later waits, and of the meshes that it makes from now on. */
    public void setTimeout(Duration timeout) {
        this.timeout = timeout;
    }

    /** Returns what ends this rank's regrouping early. It covers a new mesh from the moment that it has a member. */
    public Cancellation cancellation() {
        return cancellation;
    }

    /** Returns an address of this host that the other ranks can reach. */
    public abstract InetAddress localAddress();

    /** Returns what each rank gave, by rank. Lengths may differ. No rank returns before all have called. */
    public abstract List<byte[]> allGather(byte[] mine);

    /** Returns what makes this rank's data connections. */
    public abstract DataPort dataPort();

    /**
     * Makes one mesh of each colour, ordered by key and then by present rank. The new meshes and this one fail and close
     * independently.
     *
     * @param color 0 or more, or {@link RegroupRules#NO_COLOR} to get nothing
     */
    public abstract Optional<Mesh> split(int color, int key);

    /**
     * Makes a mesh of the ranks that call this, with or without a failure before, and ends this one's job. It returns as
     * soon as every other rank has called, is excluded, has closed or is known to be dead. If a rank dies during the
     * call, the survivors may all get a mesh that still holds it and has already failed; they then shrink that one.
     *
     * <p>Ranks that are only silent may be carrying on elsewhere. They are left out only by more than half of this mesh's
     * ranks, or by exactly half with rank 0.
     *
     * @param exclude ranks that the caller knows will not carry on; may be empty. What any survivor names is left out.
     * @param patience how long to wait for silent ranks; those in other processes get at least 2 s
     * @throws CommunicationException if too few ranks are left, when the call may be tried again, or if the others have
     *     left this rank out
     */
    public Shrunk shrink(Set<Integer> exclude, Duration patience) {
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

    /**
     * Makes a larger mesh in which the members keep their ranks. Each newcomer calls {@link #join} with the invitation,
     * one of the new ranks and the new size. This mesh stays usable, even if they never come.
     *
     * @param invitation needed on at least one member; the others may pass null
     */
    public Mesh grow(@Nullable Rendezvous invitation, int newSize) {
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

    /** Fails the job because of whatever stopped {@code what} on this rank, and leaves it. */
    public void abort(String what, Throwable cause) {
        member().latch(what, cause);
        close();
    }

    /**
     * Leaves the job, after {@linkplain Member#depart departing} and {@linkplain Member#detach detaching} if the member
     * has not. Call it once the engine's work has ended. It is no failure unless others go on to further calls.
     * Idempotent, and waits at most about a second.
     */
    @Override
    public void close() {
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

    void requireOpen() {
        if (closed.get()) {
            throw new IllegalStateException("the communicator of rank " + rank() + " is closed; make a new one");
        }
    }

    /** Runs a gather on a copy of this rank's block. One that is too large fails the job, since the others wait for it. */
    <T> T collective(byte[] block, Function<byte[], T> gather) {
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

    /** Takes part in a shrink until there is a result, which need not include this rank, or {@code stop} throws. */
    abstract ShrinkResult agree(long completed, Set<Integer> exclude, Duration patience, FailureLatch stop);

    /** Returns this rank's part of the mesh that the shrink has agreed on. */
    abstract Mesh survivors(ShrinkResult result, Duration patience);

    /** Lets the other ranks know that this one has closed, and frees what it holds. Runs once. */
    abstract void leave();
}
