package io.github.nccl4j.libnccl;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Reclaimer;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Threads;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.text.Log;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * An {@code ncclComm_t} from its making to its end. One thread at a time holds its lock and may pass it to libnccl, and it
 * is never freed under that thread.
 *
 * <p>Only its abort flag ends a call that is blocked in libnccl, and {@code ncclCommAbort} both raises the flag and
 * frees the communicator. Inside a group it only raises the flag, and {@code ncclGroupEnd} frees. So the stopping thread
 * opens a group, aborts, and ends the group once the lock is free and the device idle.
 */
final class CommHandle implements Reclaimer.Activity {
    static final int REVOKE_SINCE = 22_807;
    private static final int GROUPED_ABORT_SINCE = 22_200;

    /** How long a call gets to leave by itself, before it counts as blocked. */
    private static final Duration LEAVE_LIMIT = Duration.ofMillis(300);

    /** For daemon threads that nobody waits for without a limit. */
    private static final Duration FOR_EVER = Duration.ofSeconds(Long.MAX_VALUE);

    private static final Duration POLL_PERIOD = Duration.ofNanos(100_000);
    private static final Backoff IN_PROGRESS = new Backoff(0, 2_000_000, POLL_PERIOD.toNanos());

    private enum HandleState {
        /** Being made, or made and well. */
        LIVE,
        /** Only {@code ncclCommDestroy} is left. */
        FINALIZED,
        /** The stopping thread has it. */
        STOPPING,
        /** Its work has been stopped, and it can still be split, shrunk or aborted. */
        REVOKED,
        /** Aborted or destroyed, or about to be. */
        GONE
    }

    final Context context;
    final boolean owned;

    /** Not a Mutex, because the thread that takes it may hand it to a task. Its maker holds it first. */
    private final AtomicBoolean locked = new AtomicBoolean(true);

    /** Where libnccl writes the pointer. Most calls that make one do so before they wait for peers. */
    final MemorySegment slot = Arena.ofAuto().allocate(ADDRESS);

    private final MemorySegment asyncResult = Arena.ofAuto().allocate(JAVA_INT);
    private final CompletableFuture<Boolean> mayFree = new CompletableFuture<>();
    private volatile MemorySegment pointer = MemorySegment.NULL;
    private volatile HandleState state = HandleState.LIVE;
    private volatile boolean heldForCleanUp;
    private volatile boolean ready;
    private volatile boolean failed;
    private @Nullable NativeTask stopper;

    /** Whether libnccl was left with a non-blocking call in progress. Only an abort is safe then. */
    private volatile boolean unfinished;

    /** What libnccl may still read or write: a configuration's strings, and the last call's out-parameters. */
    @SuppressWarnings("UnusedVariable") // held for the garbage collector to see
    private volatile @Nullable Object configuration;

    @SuppressWarnings("UnusedVariable")
    private volatile @Nullable Object arguments;

    /** Its maker holds the lock. */
    CommHandle(Context context, boolean owned) {
        this.context = context;
        this.owned = owned;
        context.reclaimer().add(this);
    }

    /** Takes the pointer from the slot. */
    void made(@Nullable Object configuration) {
        this.configuration = configuration;
        pointer = slot.get(ADDRESS, 0);
    }

    /** libnccl has made the communicator whole. Until then it can only be aborted. */
    void markReady() {
        ready = true;
    }

    boolean isReady() {
        return ready;
    }

    MemorySegment pointer() {
        return pointer;
    }

    void keep(Object arguments) {
        this.arguments = arguments;
    }

    boolean isLive() {
        return state == HandleState.LIVE && !failed;
    }

    /** Returns whether a call in progress should be given up. */
    boolean isAbandoned() {
        return failed && state != HandleState.REVOKED;
    }

    boolean isFinalized() {
        return state == HandleState.FINALIZED;
    }

    /** Returns whether a failure has run its course. The job's latch is set a moment before {@link #stop}. */
    boolean isStopped() {
        return failed && state != HandleState.STOPPING;
    }

    boolean isRevoked() {
        return state == HandleState.REVOKED;
    }

    synchronized void finalized() {
        if (state == HandleState.LIVE) {
            state = HandleState.FINALIZED;
        }
    }

    boolean tryEnter() {
        return locked.compareAndSet(false, true);
    }

    void leave() {
        locked.setRelease(false); // partner: tryEnter()
    }

    /** No memory is freed on the device while a call is in libnccl, and clean-up tasks run with the lock held. */
    @Override
    public boolean holdIfIdle() {
        boolean held = tryEnter();
        if (held) {
            heldForCleanUp = true;
        }
        return held;
    }

    @Override
    public void resume() {
        heldForCleanUp = false;
        leave();
    }

    /** Returns {@code ncclCommGetAsyncError}'s answer. For the holder of the lock. */
    int status() {
        int result = NcclH.ncclCommGetAsyncError(pointer, asyncResult);
        return result == NcclH.ncclSuccess() ? asyncResult.get(JAVA_INT, 0) : result;
    }

    /**
     * Polls a non-blocking call to its end, or until told to give up, and returns its result. Some calls return success
     * while they are still in progress. For the holder of the lock.
     */
    int complete(int result, BooleanSupplier giveUp) {
        if (result != NcclH.ncclSuccess() && result != NcclH.ncclInProgress()) {
            return result;
        }
        long start = System.nanoTime();
        while (state != HandleState.GONE) {
            int status = status();
            if (status != NcclH.ncclInProgress()) {
                return status;
            }
            if (giveUp.getAsBoolean()) {
                break;
            }
            IN_PROGRESS.idle(System.nanoTime() - start);
        }
        unfinished = true;
        return NcclH.ncclInProgress();
    }

    /** Stops kernels and blocked calls, soon. Never blocks. A borrowed communicator is its owner's to stop. */
    synchronized void stop() {
        if (!failed) {
            stopAgain();
        }
    }

    /** Like {@link #stop}, and aborts a communicator that has been revoked. */
    synchronized void stopAgain() {
        failed = true;
        if (!owned || state == HandleState.STOPPING || state == HandleState.GONE) {
            return;
        }
        boolean mayRevoke = state == HandleState.LIVE && Nccl.version() >= REVOKE_SINCE;
        HandleState before = state;
        state = HandleState.STOPPING;
        try {
            stopper = NativeTask.start("libnccl-stop", () -> stopNow(mayRevoke));
        } catch (Nccl4jException | OutOfMemoryError noThread) {
            state = before;
            Log.warning("a failed communicator's kernels run on until it is closed", noThread);
        }
    }

    /** Makes up for a {@link #stop} that found no thread. */
    synchronized void retryStop() {
        if (failed && stopper == null) {
            stopAgain();
        }
    }

    private void stopNow(boolean mayRevoke) {
        boolean quiet = awaitQuiet(LEAVE_LIMIT);
        if (quiet && mayRevoke && ready && !unfinished && revoke()) {
            state = HandleState.REVOKED;
            reclaimElsewhere();
            return;
        }
        state = HandleState.GONE;
        while (slot.get(ADDRESS, 0).address() == 0 && !quiet) {
            quiet = awaitQuiet(LEAVE_LIMIT);
        }
        MemorySegment comm = slot.get(ADDRESS, 0);
        if (comm.address() == 0) {
            return;
        }
        if (Nccl.version() < GROUPED_ABORT_SINCE) {
            awaitQuiet(FOR_EVER);
            Nccl.warn(context.call(() -> NcclH.ncclCommAbort(comm)), "ncclCommAbort", Nccl.NO_RANK);
            return;
        }
        try (var _ = context.enter()) {
            NcclH.ncclGroupStart();
            Nccl.warn(NcclH.ncclCommAbort(comm), "ncclCommAbort", Nccl.NO_RANK);
            awaitQuiet(FOR_EVER);
            reclaimElsewhere();
            mayFree.join();
            Nccl.warn(NcclH.ncclGroupEnd(), "ncclCommAbort", Nccl.NO_RANK);
        }
    }

    /** The clean-up that may now be due waits for the stopping thread, so it cannot run on it. */
    private void reclaimElsewhere() {
        try {
            NativeTask.start("libnccl-reclaim", context.reclaimer()::reclaim);
        } catch (Nccl4jException | OutOfMemoryError noThread) {
            // The next thread that closes, allocates or ends a wait does it.
        }
    }

    /** Returns whether nobody is in libnccl. Nobody enters afterwards, since all check the state under the lock. */
    private boolean awaitQuiet(Duration limit) {
        for (long start = System.nanoTime(); !tryEnter(); Threads.sleep(POLL_PERIOD)) {
            if (mayFree.isDone()) {
                return true; // the lock's holder is the clean-up, which waits for this thread
            }
            if (heldForCleanUp) {
                start = System.nanoTime(); // no call is blocked, and no kernel runs
            } else if (System.nanoTime() - start > Waits.nanos(limit)) {
                return false;
            }
        }
        leave();
        return true;
    }

    private boolean revoke() {
        int result = context.call(() -> NcclH.ncclCommRevoke(pointer, NcclH.NCCL_REVOKE_DEFAULT()));
        return complete(result, () -> false) == NcclH.ncclSuccess();
    }

    /** Frees the communicator, and may block for ever. Call once, on a task of its own, from an idle moment. */
    void free() {
        mayFree.complete(true);
        NativeTask stopping;
        synchronized (this) {
            stopping = stopper;
        }
        if (stopping != null) {
            stopping.awaitQuietly(FOR_EVER);
        }
        HandleState last = state;
        state = HandleState.GONE;
        if (owned && last != HandleState.GONE && pointer.address() != 0) {
            int result = context.call(() -> failed ? NcclH.ncclCommAbort(pointer) : NcclH.ncclCommDestroy(pointer));
            Nccl.warn(result, "freeing a communicator", Nccl.NO_RANK);
        }
    }
}
