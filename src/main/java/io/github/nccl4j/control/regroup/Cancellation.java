package io.github.nccl4j.control.regroup;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.sync.FailureLatch;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Ends one rank's split, shrink or grow from another thread. It fails the communicator that is regrouping and the one that
 * is being made, which ends the waits that watch those and tells their ranks. A shrink's waits outlast a failure, so they
 * watch this latch.
 */
public final class Cancellation implements FailureLatch {
    private final List<Member> covered = new ArrayList<>();
    private @Nullable String why;

    /** Never waits. {@code reason} goes on from "rank 2 ". */
    public synchronized void cancel(String reason) {
        why = why == null ? reason : why;
        covered.forEach(member -> member.latchLater(failure(member)));
    }

    /** Runs a regrouping of the parent, one at a time. An interrupt or an {@link Error} in it fails the parent. */
    public <T extends @Nullable Object> T run(Member parent, String what, Supplier<T> regrouping) {
        try {
            cover(parent);
            checkLatch();
            return regrouping.get();
        } catch (CommunicationException e) {
            checkLatch();
            if (Thread.currentThread().isInterrupted()) {
                parent.latch(Failure.interrupted(parent.rank(), what));
            }
            throw e;
        } catch (Error e) {
            parent.latch(what, e);
            throw e;
        } finally {
            synchronized (this) {
                covered.clear();
            }
        }
    }

    /** Includes a rank that is being made, until the regrouping has ended, and returns it. */
    public synchronized Member cover(Member member) {
        covered.add(member);
        if (why != null) {
            member.latchLater(failure(member));
        }
        return member;
    }

    public synchronized boolean isCancelled() {
        return why != null;
    }

    @Override
    public synchronized void checkLatch() {
        if (why != null && !covered.isEmpty()) {
            throw failure(covered.getFirst()).toException();
        }
    }

    private Failure failure(Member member) {
        return Failure.of(
                Reason.ABORTED, member.rank(), "rank " + member.rank() + " " + why + " during a split, shrink or grow");
    }
}
