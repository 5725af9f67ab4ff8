package io.github.nccl4j.resource;

import io.github.nccl4j.cuda.Argument;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.PutTarget;
import java.util.OptionalLong;

/**
 * A buffer of each rank, registered together so that ranks can reach each other's. Its memory lasts as long as it does.
 * As a kernel's argument it is an {@code ncclWindow_t}.
 *
 * <p>The addresses are for kernels on this rank's GPU, last until the window is closed, and need NCCL 2.29. The
 * endpoints need 2.32 and CFT. An offset counts bytes, and must lie within this rank's buffer.
 */
public interface Window extends CommResource, PutTarget, Argument {
    /** The {@code NCCL_WIN_*} flags. */
    enum Flag {
        /** All ranks pass a collective the same offset in the window, which allows NCCL's symmetric kernels. */
        COLLECTIVE_SYMMETRIC,
        /** The network does not reorder accesses. NCCL 2.29.7. */
        STRICT_ORDERING,
        /** NCCL 2.32. */
        GIN_ONLY,
        /** NCCL 2.32. */
        CFT_COUNTED
    }

    /** A place as CFT names it: a logical endpoint, and an offset in it. */
    record Endpoint(int id, long offset) {}

    Buffer buffer();

    /** Returns the {@code ncclWindow_t}, for other native code. */
    long handle();

    /** Returns the address of this rank's buffer, as libnccl has it. */
    long localAddress();

    /** Returns an address in the buffer of a rank of the LSA team. */
    long lsaAddress(int lsaRank, long offset);

    /** Returns an address in the buffer of a rank of the communicator, or nothing if it is outside the LSA team. */
    OptionalLong peerAddress(int rank, long offset);

    /**
     * Returns the address that stands for all buffers of the LSA team, or nothing without multimem. The first call on a
     * communicator may wait for the same call on the team's other ranks.
     */
    OptionalLong multimemAddress(long offset);

    /** Returns the address that stands for all buffers of a {@link Requirement.Multimem}'s team. */
    OptionalLong multimemAddress(DeviceCommunicator.Handle multimem, long offset);

    /** Returns a place in the buffer of a rank of the communicator. */
    Endpoint peerEndpoint(int rank, long offset);

    /** Returns a place in the buffer of a rank of a CFT team. */
    Endpoint cftEndpoint(Team team, int rank, long offset);

    /** Returns the place that stands for all buffers of the CFT multimem team. */
    Endpoint multimemEndpoint(long offset);
}
