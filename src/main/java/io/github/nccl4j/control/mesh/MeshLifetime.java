package io.github.nccl4j.control.mesh;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.text.Text;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/** Whether a mesh may be used, and how its member leaves the job. */
final class MeshLifetime {
    private final Member member;
    private final AtomicBoolean closed = new AtomicBoolean();
    private final AtomicBoolean inCollective = new AtomicBoolean();

    MeshLifetime(Member member) {
        this.member = member;
    }

    boolean isClosed() {
        return closed.get();
    }

    void requireOpen() {
        if (isClosed()) {
            throw new IllegalStateException("the communicator of rank " + member.rank() + " is closed; make a new one");
        }
    }

    /** Runs a call that other ranks wait for. */
    <T> T collective(Supplier<T> call) {
        if (!inCollective.compareAndSet(false, true)) {
            throw new IllegalStateException("two threads of rank " + member.rank()
                    + " are in collective calls on one communicator; make them one after the other");
        }
        try {
            requireOpen();
            member.checkLatch();
            return call.get();
        } finally {
            inCollective.set(false);
        }
    }

    /** Returns a copy of a gather's block. One that is too large fails the job, since the others would wait for it. */
    byte[] admit(byte[] block) {
        if (block.length > Mesh.MAX_GATHER_BYTES) {
            throw member.fail(Failure.of(
                    Reason.MISMATCH,
                    member.rank(),
                    "rank " + member.rank() + " gave " + Text.number(block.length) + " bytes to an exchange among the"
                            + " ranks, which takes at most " + Text.number(Mesh.MAX_GATHER_BYTES)));
        }
        return block.clone();
    }

    /** Takes the member out of the job. Returns false if that was done before. */
    boolean close() {
        if (!closed.compareAndSet(false, true)) {
            return false;
        }
        if (inCollective.get()) {
            member.latch(Failure.of(
                    Reason.ABORTED,
                    member.rank(),
                    "rank " + member.rank() + " was closed while another thread was in a call"));
        }
        member.depart();
        member.detach();
        return true;
    }
}
