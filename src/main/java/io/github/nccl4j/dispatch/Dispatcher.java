package io.github.nccl4j.dispatch;

import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.engine.CallKind;
import io.github.nccl4j.engine.RankContext;
import io.github.nccl4j.engine.RingLimits;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.error.NcclException;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.libnccl.NcclBackend;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.stream.CallOrder;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.stream.HostQueue;
import io.github.nccl4j.stream.WorkQueue;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Waits;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Takes one rank's calls in every form: validates each, numbers it, orders it and hands it to the engine. */
public final class Dispatcher {
    /** How long {@link #close} lets another thread's enqueue take before it takes that thread to be stuck. */
    private static final Duration CLOSE_GRACE = Duration.ofSeconds(1);

    /** How long it then waits for that thread, which may be in a native call that nothing ends. */
    private static final Duration CLOSE_LIMIT = Duration.ofSeconds(5);

    private final Member member;
    private final Backend backend;
    private final Validator validator;
    private final CallOrder callOrder;
    private final CallProfiler probe;
    private final ReentrantLock lock;
    private final Duration waitLimit;
    private final Call call = new Call();
    private final AtomicInteger blockedThreads = new AtomicInteger();
    private final AtomicBoolean closing = new AtomicBoolean();

    /** For calls that name no stream. Made on first need, as a GPU has few hardware queues. Guarded by the lock. */
    private @Nullable WorkQueue ownQueue;

    Dispatcher(RankContext rankContext) {
        this.member = rankContext.member();
        this.backend = rankContext.backend();
        this.validator = new Validator(
                member.rank(),
                member.size(),
                backend instanceof Backend.OnDevice device ? device.context().ordinal() : Validator.HOST);
        this.callOrder = backend.openCallOrder(member);
        this.lock = callOrder.lock();
        // The engine's own deadline comes first. This one is for work that is stuck behind somebody else's.
        this.waitLimit =
                Duration.ofNanos(Waits.nanos(rankContext.config().timeout())).plus(Waits.DEFAULT_LIMIT);
        try {
            this.probe = new CallProfiler(rankContext);
        } catch (RuntimeException e) {
            latch("starting the profilers", e);
            callOrder.markClosed();
            callOrder.release();
            throw e;
        }
    }

    CallProfiler probe() {
        return probe;
    }

    Backend backend() {
        return backend;
    }

    Validator validator() {
        return validator;
    }

    CallOrder callOrder() {
        return callOrder;
    }

    Duration waitLimit() {
        return waitLimit;
    }

    /** The hot path, which has no descriptor to allocate. */
    public void enqueue(
            CallKind kind,
            @Nullable Buffer send,
            @Nullable Buffer recv,
            Reduction op,
            int root,
            @Nullable WorkQueue queue) {
        lock.lock();
        try {
            requireUsable();
            WorkQueue checked;
            try {
                validator.check(call, kind, send, recv, op, root);
                checked = place(call, false, queue);
                validator.checkAlone(call);
            } catch (RuntimeException refusal) {
                throw refuse(kind, refusal);
            }
            accept(call);
            submit(call, checked);
        } finally {
            call.clear();
            lock.unlock();
        }
    }

    void enqueue(Operation operation, @Nullable WorkQueue queue) {
        lock.lock();
        try {
            submit(call, admit(operation, false, queue));
        } finally {
            call.clear();
            lock.unlock();
        }
    }

    Request start(Operation operation) {
        lock.lock();
        try {
            WorkQueue queue = admit(operation, true, null);
            submit(call, queue);
            return new MarkerRequest(List.of(queue.mark(false)), waitLimit);
        } finally {
            call.clear();
            lock.unlock();
        }
    }

    void run(Operation operation) {
        beginBlocking();
        try {
            WorkQueue queue;
            long ticket;
            lock.lock();
            try {
                queue = admit(operation, true, null);
                if (backend instanceof Backend.OnHost host && callOrder.isIdle()) {
                    runHere(host);
                    return;
                }
                ticket = submit(call, queue);
            } finally {
                call.clear();
                lock.unlock();
            }
            await(queue, ticket, Validator.kindOf(operation));
        } finally {
            endBlocking();
        }
    }

    /** Until {@link #endBlocking}, a close aborts. */
    void beginBlocking() {
        blockedThreads.incrementAndGet();
    }

    void endBlocking() {
        blockedThreads.decrementAndGet();
    }

    /** Runs the body between other calls, on a communicator that is open but may have failed. */
    <T extends @Nullable Object> T inTurn(Supplier<T> body) {
        lock.lock();
        try {
            requireOpen();
            return body.get();
        } finally {
            lock.unlock();
        }
    }

    /** Fills {@link #call}, and accepts or refuses it. */
    private WorkQueue admit(Operation operation, boolean own, @Nullable WorkQueue queue) {
        requireUsable();
        WorkQueue checked;
        try {
            checked = check(call, operation, own, queue);
            validator.checkAlone(call);
        } catch (RuntimeException refusal) {
            throw refuse(Validator.kindOf(operation), refusal);
        }
        accept(call);
        return checked;
    }

    /** Fills {@code target} and returns its queue, or throws. Follow with {@link #accept} or {@link #refuse}. */
    WorkQueue check(Call target, Operation operation, boolean own, @Nullable WorkQueue queue) {
        validator.check(target, operation);
        return place(target, own, queue);
    }

    private WorkQueue place(Call target, boolean own, @Nullable WorkQueue queue) {
        WorkQueue checked = own ? ownQueue() : validator.checkQueue(target.kind(), queue);
        if (!(backend instanceof NcclBackend)) {
            RingLimits.check(target, member.rank());
        }
        backend.check(target);
        return checked;
    }

    void accept(Call accepted) {
        if (accepted.kind().isCollective()) {
            accepted.setNumber(member.accept());
        }
        member.record(
                accepted.kind().method(),
                accepted.number(),
                accepted.count(),
                accepted.type().name(),
                accepted.root());
    }

    /** A refused collective takes its number too, so that this rank's next one never pairs with a peer's. */
    RuntimeException refuse(CallKind kind, RuntimeException refusal) {
        if (kind.isCollective()) {
            member.refuse(String.valueOf(refusal.getMessage()));
        }
        return refusal;
    }

    /** Returns the accepted call's ticket on the queue. */
    private long submit(Call accepted, WorkQueue queue) {
        try {
            backend.prepare(accepted);
            return switch (backend) {
                case Backend.OnDevice device -> launch(device, accepted, (CudaQueue) queue);
                case Backend.OnHost host -> submit(host, List.of(accepted.copy()), (HostQueue) queue);
            };
        } catch (RuntimeException e) {
            throw fail(accepted.describe(), e);
        }
    }

    /** Submits a group's accepted calls on the ring engine. Nobody else changes them. */
    void submit(List<Call> accepted, WorkQueue queue) {
        accepted.forEach(backend::prepare);
        for (List<Call> batch : backend.batches(accepted)) {
            switch (backend) {
                case Backend.OnDevice device -> launch(device, batch, (CudaQueue) queue);
                case Backend.OnHost host -> submit(host, batch, (HostQueue) queue);
            }
        }
    }

    private void launch(Backend.OnDevice device, List<Call> batch, CudaQueue queue) {
        callOrder.begin(queue, batch.getFirst().kind().isCollective() ? batch.size() : 0);
        try {
            batch.forEach(each -> each.useOn(queue));
            probe.beforeLaunch(batch, queue);
            device.launch(batch, queue);
            probe.afterLaunch(queue);
        } finally {
            queue.end();
        }
    }

    private long launch(Backend.OnDevice device, Call accepted, CudaQueue queue) {
        long ticket;
        callOrder.begin(queue, accepted.kind().isCollective() ? 1 : 0);
        try {
            accepted.useOn(queue);
            probe.beforeLaunch(accepted, queue);
            device.launch(accepted, queue);
            probe.afterLaunch(queue);
        } finally {
            ticket = queue.end();
        }
        return ticket;
    }

    private long submit(Backend.OnHost host, List<Call> batch, HostQueue queue) {
        Scope held = new Scope();
        try {
            callOrder.retain();
            held.onClose(callOrder::release);
            for (Call each : batch) {
                each.hold();
                held.onClose(each::release);
            }
            Runnable work = probe.queue(host, batch);
            return callOrder.submit(queue, () -> {
                try {
                    work.run();
                } catch (RuntimeException | Error e) {
                    latch(batch.getFirst().describe(), e);
                } finally {
                    held.close();
                }
            });
        } catch (RuntimeException e) {
            held.close();
            throw e;
        }
    }

    private void runHere(Backend.OnHost host) {
        try {
            backend.prepare(call);
            call.hold();
            try {
                probe.run(host, call);
            } finally {
                call.release();
            }
        } catch (RuntimeException e) {
            throw fail(call.describe(), e);
        }
    }

    private void await(WorkQueue queue, long ticket, CallKind kind) {
        try {
            queue.await(ticket, waitLimit);
        } catch (RuntimeException e) {
            throw fail(kind.method(), e);
        }
    }

    /** An accepted call cannot be taken back, since peers are waiting for it. So whatever stops one fails the job. */
    private Failure latch(String what, Throwable cause) {
        if (cause instanceof CommunicationException known) {
            return member.latch(
                    new Failure(known.reason(), known.ranks(), String.valueOf(known.getMessage()), known.getCause()));
        }
        Reason reason = cause instanceof WaitException
                ? Thread.currentThread().isInterrupted() ? Reason.ABORTED : Reason.TIMEOUT
                : Reason.SYSTEM;
        String message = cause instanceof NcclException
                ? String.valueOf(cause.getMessage())
                : what + " failed on rank " + member.rank() + ": " + cause.getMessage();
        return member.latch(new Failure(reason, List.of(member.rank()), message, cause));
    }

    CommunicationException fail(String what, RuntimeException cause) {
        Failure first = latch(what, cause);
        return cause instanceof CommunicationException known && first.message().equals(known.getMessage())
                ? known
                : first.toException();
    }

    WorkQueue ownQueue() {
        if (ownQueue == null) {
            ownQueue =
                    backend instanceof Backend.OnDevice device ? CudaQueue.create(device.context()) : new HostQueue();
        }
        return ownQueue;
    }

    public void requireOpen() {
        if (callOrder.isClosed()) {
            throw new IllegalStateException("the communicator of rank " + member.rank() + " is closed; make a new one");
        }
    }

    void requireUsable() {
        requireOpen();
        member.checkLatch();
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

    void close() {
        if (!closing.compareAndSet(false, true)) {
            return;
        }
        callOrder.markClosed();
        if (blockedThreads.get() > 0 || !Waits.tryLock(lock, CLOSE_GRACE)) {
            abort("was closed while another thread was in a call");
            if (!Waits.tryLock(lock, CLOSE_LIMIT)) {
                Thread.ofPlatform().daemon().name("nccl4j-close").start(() -> {
                    lock.lock();
                    unlockAndRelease();
                });
                return;
            }
        }
        unlockAndRelease();
    }

    private void unlockAndRelease() {
        try {
            if (ownQueue != null) {
                ownQueue.close();
            }
            if (backend.mustFinishBeforeExit()) {
                endWork(waitLimit, "was closed before its work had ended");
            }
        } catch (Nccl4jException stillRunning) {
            // The job has failed, so no peer needs the work any more. The engine frees its memory when it ends.
            latch("close", stillRunning);
        } finally {
            lock.unlock();
        }
        callOrder.release();
        probe.close();
    }
}
