package io.github.nccl4j.libnccl;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.NcclException;
import java.lang.foreign.MemorySegment;
import java.util.function.ToIntFunction;

/** The changes of state that only a libnccl communicator has. Any thread may call. */
public final class Lifecycle {
    private static final int SUSPEND_SINCE = 22_907;

    private Lifecycle() {}

    public static long address(NcclComm comm) {
        return comm.query("address", MemorySegment::address);
    }

    public static void revoke(NcclComm comm) {
        Nccl.require("ncclCommRevoke", CommHandle.REVOKE_SINCE);
        comm.requireOpen();
        requireOwned(comm, "revoke");
        comm.member.latch(Failure.of(Reason.ABORTED, comm.rank(), "rank " + comm.rank() + " revoked the communicator"));
        comm.awaitStopped();
    }

    public static void finish(NcclComm comm) {
        requireOwned(comm, "finish");
        try (NcclComm.HeldLock _ = comm.lock()) {
            callOrFail(comm, "ncclCommFinalize", NcclH::ncclCommFinalize);
            comm.handle.finalized();
        }
    }

    public static void suspend(NcclComm comm) {
        Nccl.require("ncclCommSuspend", SUSPEND_SINCE);
        try (NcclComm.HeldLock _ = comm.lock()) {
            callOrFail(comm, "ncclCommSuspend", handle -> NcclH.ncclCommSuspend(handle, NcclH.NCCL_SUSPEND_MEM()));
            comm.callOrder().setSuspended(true);
        }
    }

    public static void resume(NcclComm comm) {
        Nccl.require("ncclCommResume", SUSPEND_SINCE);
        try (NcclComm.HeldLock _ = comm.lock()) {
            comm.requireOpen();
            if (!comm.callOrder().isSuspended()) {
                throw new IllegalStateException(
                        "resume on rank " + comm.rank() + ": the communicator is not suspended");
            }
            comm.callOrder().setSuspended(false);
            callOrFail(comm, "ncclCommResume", NcclH::ncclCommResume);
        }
    }

    /** Peers wait in these calls, and an error leaves libnccl's state unknown. */
    private static void callOrFail(NcclComm comm, String operation, ToIntFunction<MemorySegment> call) {
        try {
            comm.call(operation, call);
        } catch (NcclException e) {
            throw comm.fail(e);
        }
    }

    private static void requireOwned(NcclComm comm, String operation) {
        if (!comm.handle.owned) {
            throw new UnsupportedOperationException(
                    operation + " would end a wrapped communicator; leave that to its owner");
        }
    }
}
