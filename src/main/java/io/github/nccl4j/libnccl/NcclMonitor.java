package io.github.nccl4j.libnccl;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.control.failure.EngineFault;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.control.status.StatusServer;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.CudaException;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.error.NcclException;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.stream.CallOrder;
import io.github.nccl4j.stream.StallTimer;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.text.Log;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** What the watchdog sees of a libnccl rank: its async error, work that does not end, and a caller that is stuck. */
final class NcclMonitor implements Member.Monitor {
    /** Waits poll too, as each ends. They should not pay for a look at the streams. */
    private static final long LOOK_NANOS = 50_000_000;

    private static final Duration NEWS_LIMIT = Duration.ofMillis(1500);

    private final CommHandle handle;
    private final Member member;
    private final StallTimer progress;
    private final Duration timeout;

    /** The thread that is in libnccl itself, and a count that tells one such call from the next. */
    private final AtomicReference<@Nullable Thread> caller = new AtomicReference<>();

    private final AtomicLong entries = new AtomicLong();

    /** Only for messages, so a stale one does no harm. */
    private String latest = "an operation";

    private long lastLook = System.nanoTime();
    private long seenEntry;
    private long seenSince;

    NcclMonitor(CommHandle handle, Member member, CallOrder callOrder, Duration timeout) {
        this.handle = handle;
        this.member = member;
        this.progress = new StallTimer(callOrder);
        this.timeout = timeout;
        StatusServer.publish(member, "nccl", handle.context.ordinal());
        Log.debug(() -> member + " uses libnccl " + Nccl.versionText(Nccl.version()) + " on " + handle.context);
    }

    void note(String operation) {
        latest = operation;
    }

    /** This thread is about to enqueue. For the holder of the handle's lock. */
    void entering(String operation) {
        latest = operation;
        entries.setRelease(entries.getPlain() + 1);
        // Partner: stuckCaller().
        caller.setRelease(Thread.currentThread());
    }

    void left() {
        caller.setRelease(null);
    }

    @Override
    public @Nullable EngineFault poll() {
        int status = NcclH.ncclSuccess();
        if (handle.tryEnter()) {
            try {
                status = handle.isLive() && handle.isReady() ? handle.status() : status;
            } finally {
                handle.leave();
            }
        }
        if (status != NcclH.ncclSuccess() && status != NcclH.ncclInProgress()) {
            NcclException error = Nccl.error(status, latest, member.rank());
            return new EngineFault(null, () -> failure(error, member.hasRemoteRanks() ? NEWS_LIMIT : Duration.ZERO));
        }
        long now = System.nanoTime();
        if (now - lastLook < LOOK_NANOS) {
            return null;
        }
        lastLook = now;
        try {
            return progress.stuckNanos(now) > Waits.nanos(timeout) ? stall(false) : stuckCaller(now);
        } catch (CudaException e) {
            return EngineFault.of(system(e));
        }
    }

    private @Nullable EngineFault stuckCaller(long now) {
        Thread thread = caller.getAcquire();
        long entry = entries.getAcquire();
        if (thread == null || entry != seenEntry) {
            seenEntry = entry;
            seenSince = now;
            return null;
        }
        boolean interrupted = thread.isInterrupted();
        return interrupted || now - seenSince > Waits.nanos(timeout) ? stall(interrupted) : null;
    }

    private EngineFault stall(boolean interrupted) {
        String operation = latest;
        return new EngineFault(null, () -> gaveUp(operation, interrupted));
    }

    /**
     * A broken connection points to no rank, least of all this one. A job with a mesh is about to hear which rank it has
     * lost, so this waits a moment for that news.
     */
    Failure failure(NcclException error) {
        return failure(error, NEWS_LIMIT);
    }

    private Failure failure(NcclException error, Duration patience) {
        if (error.code() != NcclH.ncclRemoteError() && error.code() != NcclH.ncclSystemError()) {
            return system(error);
        }
        try {
            Waits.within(member::hasFailed, "news of a lost rank", patience, Backoff.PARK, FailureLatch.NONE);
        } catch (WaitException interrupted) {
            // The error stands as it is.
        }

        return new Failure(Reason.SYSTEM, List.of(), String.valueOf(error.getMessage()), error);
    }

    private Failure system(Nccl4jException error) {
        return new Failure(Reason.SYSTEM, List.of(member.rank()), String.valueOf(error.getMessage()), error);
    }

    Failure gaveUp(String operation, boolean interrupted) {
        if (interrupted) {
            return Failure.of(
                    Reason.ABORTED, member.rank(), operation + " failed on rank " + member.rank() + ": interrupted");
        }
        return member.stall(
                operation,
                timeout,
                ", and one thread that drives several libnccl ranks must put their calls in a Group");
    }

    @Override
    public void stop() {
        handle.stop();
    }
}
