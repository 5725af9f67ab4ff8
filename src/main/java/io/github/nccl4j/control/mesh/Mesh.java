package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.bootstrap.Rendezvous;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.regroup.Cancellation;
import io.github.nccl4j.error.CommunicationException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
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
public interface Mesh extends AutoCloseable {
    /** The most that one rank may give to {@link #allGather}. */
    int MAX_GATHER_BYTES = 1 << 20;

    /**
     * What is left after a {@link #shrink}. All survivors get the same ranks and the same call.
     *
     * @param oldRanks for each new rank, the rank that it had; ascending
     * @param lastCompletedCall the number of the last call that every survivor had {@linkplain Member#completed
     *     completed}, or 0
     */
    record Shrunk(Mesh mesh, List<Integer> oldRanks, long lastCompletedCall) {}

    /**
     * Returns when all ranks have joined. They may start in any order, and may be threads of one process. With a
     * loopback rendezvous the rank listens on loopback only.
     */
    static Mesh join(Rendezvous rendezvous, int rank, int size, Duration timeout) {
        return NetworkMesh.join(rendezvous, rank, size, timeout, null);
    }

    /** Returns all ranks of a mesh in this process. They open no socket, except for {@link #dataPort} or {@link #grow}. */
    static List<Mesh> inProcess(int size, Duration timeout) {
        return LocalMesh.create(size, timeout);
    }

    default int rank() {
        return member().rank();
    }

    default int size() {
        return member().size();
    }

    /** Returns this rank's place in the job, through which failures reach all ranks. */
    Member member();

    /** Sets the timeout of this rank's later waits, and of the meshes that it makes from now on. */
    void setTimeout(Duration timeout);

    /** Returns what ends this rank's regrouping early. It covers a new mesh from the moment that it has a member. */
    Cancellation cancellation();

    /** Returns an address of this host that the other ranks can reach. */
    InetAddress localAddress();

    /** Returns what each rank gave, by rank. Lengths may differ. No rank returns before all have called. */
    List<byte[]> allGather(byte[] mine);

    /** Returns what makes this rank's data connections. */
    DataPort dataPort();

    /**
     * Makes one mesh of each colour, ordered by key and then by present rank. The new meshes and this one fail and close
     * independently.
     *
     * @param color 0 or more, or {@link RegroupRules#NO_COLOR} to get nothing
     */
    Optional<Mesh> split(int color, int key);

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
    Shrunk shrink(Set<Integer> exclude, Duration patience);

    /**
     * Makes a larger mesh in which the members keep their ranks. Each newcomer calls {@link #join} with the invitation,
     * one of the new ranks and the new size. This mesh stays usable, even if they never come.
     *
     * @param invitation needed on at least one member; the others may pass null
     */
    Mesh grow(@Nullable Rendezvous invitation, int newSize);

    /** Fails the job because of whatever stopped {@code what} on this rank, and leaves it. */
    default void abort(String what, Throwable cause) {
        member().latch(what, cause);
        close();
    }

    /**
     * Leaves the job, after {@linkplain Member#depart departing} and {@linkplain Member#detach detaching} if the member
     * has not. Call it once the engine's work has ended. It is no failure unless others go on to further calls.
     * Idempotent, and waits at most about a second.
     */
    @Override
    void close();
}
