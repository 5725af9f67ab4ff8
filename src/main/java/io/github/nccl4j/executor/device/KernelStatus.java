package io.github.nccl4j.executor.device;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.abi.AbiH;
import io.github.nccl4j.bindings.abi.Nccl4jStatus;
import io.github.nccl4j.call.CallHeader;
import io.github.nccl4j.control.failure.EngineFault;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.transport.PeerTable;
import io.github.nccl4j.transport.fifo.FifoHeaders;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Java's side of {@code Nccl4jStatus}. It is plain memory, so watching and stopping kernels takes no CUDA call. */
final class KernelStatus implements Member.Monitor {
    private static final VarHandle WORD = JAVA_INT.varHandle();

    private final MemorySegment memory;
    private final PeerTable peerTable;
    private final Member member;
    private final Duration timeout;
    private final AtomicLong launched = new AtomicLong();

    KernelStatus(MemorySegment memory, PeerTable peerTable) {
        this.memory = memory;
        this.peerTable = peerTable;
        this.member = peerTable.mesh().member();
        this.timeout = peerTable.timeout();
    }

    /** Returns the size of the status with the flags that follow it, or where a rank's flag lies. */
    static long bytes(int ranks) {
        return Nccl4jStatus.sizeof() + (long) ranks * Long.BYTES;
    }

    /** Has a kernel that waits for a message to or from the peer give up. */
    void peerClosed(int peer) {
        // Partner: hasClosed(), in exchange.cuh.
        JAVA_LONG.varHandle().setVolatile(memory, bytes(peer), 1L);
    }

    /** Not for a call that is only captured, which does not run. */
    void launched(long call) {
        // Partner: completed().
        launched.setRelease(call);
    }

    /** Holds once the rank's kernels have ended. Those that finish say nothing, which keeps a bus write off each. */
    @Override
    public long completed() {
        long unfinished = Nccl4jStatus.unfinished(memory);
        return unfinished == 0 ? launched.getAcquire() : unfinished - 1;
    }

    @Override
    public @Nullable EngineFault poll() {
        // Partner: the fence in report(), in fifo.cuh.
        int fault = (int) WORD.getAcquire(memory, Nccl4jStatus.fault$offset());
        if (fault == AbiH.NCCL4J_FAULT_NONE()) {
            return null;
        }
        CallHeader ours = FifoHeaders.read(memory, Nccl4jStatus.ours$offset());
        String operation = ours.describe(fault != AbiH.NCCL4J_FAULT_NO_CREDIT());
        int peer = Nccl4jStatus.peer(memory);
        if (fault == AbiH.NCCL4J_FAULT_MISMATCH()) {
            String here = operation + FifoHeaders.tuning(memory, Nccl4jStatus.ours$offset());
            String there =
                    FifoHeaders.read(memory, Nccl4jStatus.theirs$offset()).describe()
                            + FifoHeaders.tuning(memory, Nccl4jStatus.theirs$offset());
            return new EngineFault(
                    member.disagreement(here, peer, there, ""), () -> member.mismatch(here, peer, there));
        }
        if (fault == AbiH.NCCL4J_FAULT_OVERLAP()) {
            return EngineFault.of(Failure.of(
                    Reason.SYSTEM,
                    member.rank(),
                    ours.describe() + " started on rank " + member.rank()
                            + " while another of its operations was running;"
                            + " order graphs that other code launches against the communicator's other work"));
        }
        if (peerTable.hasClosed(peer)) {
            return EngineFault.of(peerTable.abandonedBy(peer, operation));
        }
        String interim = operation + " made no progress on rank " + member.rank() + " for " + Waits.describe(timeout)
                + ": it waited for rank " + peer
                + ", which may only be waiting too. Ask again in a second to learn who is to blame";
        return new EngineFault(
                new Failure(Reason.TIMEOUT, List.of(), interim, null),
                () -> member.timeout(operation, ours.call(), peer, timeout));
    }

    @Override
    public void stop() {
        // Partner: the volatile read in await(), in fifo.cuh.
        WORD.setVolatile(memory, Nccl4jStatus.abort$offset(), 1);
    }
}
