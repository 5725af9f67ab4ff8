package io.github.nccl4j;

import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.libnccl.Lifecycle;
import io.github.nccl4j.libnccl.NcclComm;

/**
 * The calls that only a libnccl communicator has. Any thread may call. One that the loaded version lacks throws {@link
 * UnavailableException}.
 */
public final class NcclControl {
    private final NcclComm comm;

    NcclControl(NcclComm comm) {
        this.comm = comm;
    }

    /** Returns the {@code ncclComm_t}, for other native code. It is valid until the communicator fails or is closed. */
    public long address() {
        return Lifecycle.address(comm);
    }

    /**
     * Fails the communicator and waits until its operations have stopped. Unlike an abort it leaves the communicator open,
     * to be split or shrunk.
     */
    public void revoke() {
        Lifecycle.revoke(comm);
    }

    /**
     * Waits for all enqueued work and ends communication, as {@code ncclCommFinalize}. Only closing is left afterwards.
     * Every rank calls, after closing the graphs that hold its operations. Closing does this too, but reports no error.
     */
    public void finish() {
        Lifecycle.finish(comm);
    }

    /**
     * Waits for the GPU to be idle, and gives back the memory that libnccl can do without. Every rank calls. Until {@link
     * #resume}, calls and launches of its graphs are refused.
     */
    public void suspend() {
        Lifecycle.suspend(comm);
    }

    /** Undoes {@link #suspend}. Every rank calls. */
    public void resume() {
        Lifecycle.resume(comm);
    }
}
