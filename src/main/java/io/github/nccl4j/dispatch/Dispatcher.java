package io.github.nccl4j.dispatch;

import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.dispatch.Submission.Form;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Capabilities;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Reduce;
import io.github.nccl4j.model.ReduceScatter;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.profile.Recorder;
import io.github.nccl4j.stream.CallOrder;
import io.github.nccl4j.stream.WorkQueue;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.sync.Threads;
import io.github.nccl4j.sync.Waits;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** All that a communicator is behind its public face: one rank's way into a {@link Submission}, its lock, and its end. */
public final class Dispatcher {
    /** How long {@link #close} lets another thread's enqueue take before it takes that thread to be stuck. */
    private static final Duration CLOSE_GRACE = Duration.ofSeconds(1);

    /** How long it then waits for that thread, which may be in a native call that nothing ends. */
    private static final Duration CLOSE_LIMIT = Duration.ofSeconds(5);

    public final RankContext context;
    public final Capabilities capabilities;
    public final @Nullable Device device;
    public final ValueCollectives values;

    final Member member;
    final Backend backend;
    final Validator validator;
    final ComposedCalls composed;

    /** The engine's own deadline comes first. This one is for work that is stuck behind somebody else's. */
    final Duration waitLimit;

    private final CallOrder callOrder;
    private final PendingCall pending;
    private final Submission single;
    private final AtomicInteger blockedThreads = new AtomicInteger();
    private final AtomicBoolean closing = new AtomicBoolean();
    private final FailureLatch failedOrClosed = this::requireUsable;

    private Dispatcher(RankContext context, Capabilities capabilities) {
        Context gpu = context.backend().gpu();
        this.context = context;
        this.capabilities = capabilities;
        this.member = context.member();
        this.backend = context.backend();
        this.callOrder = backend.callOrder();
        this.device = gpu == null ? null : Device.get(gpu.ordinal());
        this.validator = new Validator(member.rank(), member.size(), gpu == null ? Validator.HOST : gpu.ordinal());
        this.composed = new ComposedCalls(validator, capabilities, device);
        this.waitLimit = Waits.capped(context.config().timeout()).plus(Waits.DEFAULT_LIMIT);
        this.pending = new PendingCall(this);
        this.single = new Submission(pending);
        this.values = new ValueCollectives(this, device);
    }

    /** Takes over a rank that an engine has made. If that fails, the other ranks hear why. */
    public static Dispatcher open(RankContext context, Capabilities capabilities) {
        Dispatcher dispatcher = new Dispatcher(context, capabilities);
        try {
            context.backend().open(context.plan(), context.config());
            return dispatcher;
        } catch (RuntimeException | Error e) {
            context.member().latch("starting the communicator", e);
            dispatcher.close();
            throw e;
        }
    }

    /** Submits a single call. Returns a request for {@link Form#START}. */
    public @Nullable Request submit(Form form, Operation operation, @Nullable WorkQueue queue) {
        single.lock(form);
        pending.set(operation, queue);
        return single.submitAndUnlock(form);
    }

    /** Runs or enqueues a single call that has no descriptor, so that none is allocated. */
    @SuppressWarnings("NullAway") // a missing buffer is the validator's to refuse
    public void submit(
            Form form,
            CallKind kind,
            @Nullable Buffer send,
            @Nullable Buffer recv,
            Reduction op,
            int root,
            @Nullable WorkQueue queue) {
        if (op instanceof BooleanOp) {
            Operation descriptor =
                    switch (kind) {
                        case REDUCE -> new Reduce(send, recv, op, root);
                        case REDUCE_SCATTER -> new ReduceScatter(send, recv, op);
                        default -> new AllReduce(send, recv, op);
                    };
            submit(form, descriptor, queue);
            return;
        }
        single.lock(form);
        pending.set(kind, send, recv, op, root, queue);
        single.submitAndUnlock(form);
    }

    /** Takes the lock for a call. From the start of a blocking one until {@link #endBlocking}, a close aborts. */
    void lock(boolean blocking) {
        requireOpen();
        lock(blocking, failedOrClosed);
    }

    private void lock(boolean blocking, FailureLatch latch) {
        if (blocking) {
            blockedThreads.incrementAndGet();
        }
        try {
            callOrder.lock(waitLimit, latch);
        } catch (RuntimeException | Error e) {
            if (blocking) {
                endBlocking();
            }
            if (e instanceof WaitException || e instanceof Error) {
                // Peers are waiting for this call, as they are for one that has begun.
                throw fail("a call", e);
            }
            throw e;
        }
    }

    void endBlocking() {
        blockedThreads.decrementAndGet();
    }

    /** Runs a body that waits for other ranks, between other threads' calls. The communicator may have failed. */
    <T extends @Nullable Object> T exclusively(Supplier<T> body) {
        lock(true, this::requireOpen);
        try {
            requireOpen();
            return body.get();
        } finally {
            callOrder.unlock();
            endBlocking();
        }
    }

    /** Fails the job, and returns an exception for its first failure. */
    CommunicationException fail(Object what, Throwable cause) {
        Failure first = member.latch(what, cause);
        return cause instanceof CommunicationException known && first.message().equals(known.getMessage())
                ? known
                : first.toException();
    }

    public void requireOpen() {
        if (callOrder.isClosed()) {
            throw new IllegalStateException("the communicator of rank " + member.rank() + " is closed; make a new one");
        }
    }

    /** For a call that began before any close. If a close has aborted it since, it gets that failure. */
    void requireUsable() {
        member.checkLatch();
        requireOpen();
    }

    /** Waits for enqueued work, and after the limit or an interrupt aborts it. Call with the lock held. */
    void endWork(Duration limit, String why) {
        try {
            Waits.until(callOrder::isIdle, "the rank's work", limit, Backoff.HOST);
        } catch (WaitException stillRunning) {
            abort(why);
            Waits.until(callOrder::isIdle, "the rank's aborted work", CLOSE_LIMIT, Backoff.HOST);
        }
    }

    public void abort(String why) {
        if (!callOrder.isDisposed()) {
            member.latch(Failure.of(Reason.ABORTED, member.rank(), "rank " + member.rank() + " " + why));
        }
    }

    /** Returns what regroups the ranks: their mesh if they have one, and otherwise their engine. */
    Regrouper regrouper() {
        Regrouper throughMesh = context.regrouper();
        return throughMesh != null ? throughMesh : backend.regrouper().orElseThrow();
    }

    public void close() {
        if (!closing.compareAndSet(false, true)) {
            return;
        }
        callOrder.markClosed();
        if (blockedThreads.get() > 0 || !callOrder.tryLock(CLOSE_GRACE)) {
            String why = "was closed while another thread was in a call";
            abort(why);
            regrouper().cancel(why);
            if (!callOrder.tryLock(CLOSE_LIMIT)) {
                Threads.start("close", () -> {
                    callOrder.lock(waitLimit, FailureLatch.NONE);
                    unlockAndRelease();
                });
                return;
            }
        }
        unlockAndRelease();
    }

    private void unlockAndRelease() {
        try {
            backend.closeOwnQueue();
            if (backend.mustFinishBeforeExit()) {
                endWork(waitLimit, "was closed before its work had ended");
            }
        } catch (Nccl4jException | Error stillRunning) {
            // The job has failed, so no peer needs the work any more. The engine frees its memory when it ends.
            member.latch("close", stillRunning);
        } finally {
            callOrder.unlock();
        }
        callOrder.release();
        Optional.ofNullable(backend.recorder()).ifPresent(Recorder::close);
        composed.close();
        values.close();
    }
}
