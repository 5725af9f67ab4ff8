package io.github.nccl4j.libnccl;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.error.NcclException;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.stream.CallOrder;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.sync.Waits;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ToIntFunction;

/**
 * One rank's {@code ncclComm_t}, guarded: calls borrow it one at a time, and no close or abort frees it under them. Any
 * thread may call. A closed communicator throws {@link IllegalStateException}, and a failed one its {@link
 * CommunicationException}.
 */
public final class NcclComm {
    /** How long the thread that frees a communicator waits for libnccl, whose abort and destroy can hang. */
    private static final Duration FREE_LIMIT = Duration.ofSeconds(5);

    /** How long a call that has been given up gets to come back, so that it seldom outlives its exception. */
    private static final Duration STOP_LIMIT = Duration.ofSeconds(2);

    public interface HeldLock extends AutoCloseable {
        @Override
        void close();
    }

    final CommHandle handle;
    final Member member;
    final Duration timeout;
    private final CallOrder callOrder;
    final NcclMonitor monitor;
    private volatile boolean hadWindow;

    /** Oldest first. Guarded by itself. */
    private final List<ResourceLifetime> resources = new ArrayList<>();

    NcclComm(CommHandle handle, Member member, Duration timeout) {
        this.handle = handle;
        this.member = member;
        this.timeout = Waits.capped(timeout);
        this.callOrder = new CallOrder(member, () -> {
            member.depart();
            release();
        });
        this.monitor = new NcclMonitor(handle, member, callOrder, timeout);
        member.attach(monitor);
    }

    public Context context() {
        return handle.context;
    }

    public int rank() {
        return member.rank();
    }

    public int size() {
        return member.size();
    }

    public CallOrder callOrder() {
        return callOrder;
    }

    /** Waits for other threads' calls, and keeps them out until the result is closed. */
    public HeldLock lock() {
        callOrder.lock(timeout.plus(Waits.DEFAULT_LIMIT), member);
        return callOrder::unlock;
    }

    /**
     * Makes a call that may wait for peers or return {@code ncclInProgress}, and returns once it is complete. It runs on
     * another thread, in the context, and may outlive this method: so take its arguments from {@code Arena.ofAuto()}.
     *
     * @param call gets the {@code ncclComm_t} and returns libnccl's result
     * @throws NcclException if libnccl returns an error
     * @throws CommunicationException at the deadline or on an interrupt, either of which fails the communicator
     */
    public void call(String operation, ToIntFunction<MemorySegment> call) {
        try (HeldLock _ = lock()) {
            requireOpen();
            requireAwake(operation);
            enter(operation);
            await(operation, start(operation, call));
        }
    }

    /** Starts a call on a thread of its own, which takes over the handle's lock. */
    NativeTask start(String operation, ToIntFunction<MemorySegment> call) {
        handle.keep(call);
        return handOver(
                operation,
                List.of(this),
                () -> finish(operation, context().call(() -> call.applyAsInt(handle.pointer()))));
    }

    /** Starts a task that takes over these ranks' handles' locks. An {@link Error} in it, or no thread for it, fails them. */
    static NativeTask handOver(String operation, List<NcclComm> comms, Runnable body) {
        Runnable leave = () -> comms.forEach(comm -> comm.handle.leave());
        Consumer<Throwable> fail = cause -> comms.forEach(comm -> comm.member.latch(operation, cause));
        Runnable run = () -> {
            try {
                body.run();
            } finally {
                leave.run();
            }
        };
        try {
            return NativeTask.start("libnccl-call", run, thrown -> {
                if (thrown instanceof Error) {
                    fail.accept(thrown);
                }
            });
        } catch (RuntimeException | Error noThread) {
            leave.run();
            fail.accept(noThread);
            return new NativeTask().fail(noThread);
        }
    }

    void requireAwake(String operation) {
        if (callOrder.isSuspended()) {
            throw new IllegalStateException(
                    operation + " on rank " + rank() + ": the communicator is suspended; resume it first");
        }
    }

    /** Makes calls that never wait, on this thread and in the context. The body must not block or call this object. */
    public <T> T query(String operation, Function<MemorySegment, T> body) {
        try (HeldLock _ = lock()) {
            requireOpen();
            enter(operation);
            try (var _ = context().enter()) {
                return body.apply(handle.pointer());
            } finally {
                handle.leave();
            }
        }
    }

    /** What is left when the communicator ends is released newest first. For the holder of {@link #lock}. */
    void own(ResourceLifetime owned) {
        synchronized (resources) {
            resources.add(owned);
        }
    }

    /** Returns those that libnccl has not got back, newest first. */
    public List<ResourceLifetime> resources() {
        synchronized (resources) {
            return List.copyOf(resources.reversed());
        }
    }

    void requireOpen() {
        if (callOrder.isClosed()) {
            throw new IllegalStateException("the communicator of rank " + rank() + " is closed; make a new one");
        }
    }

    /** Takes the lock of a live communicator's handle, or throws. For the holder of the call order's lock. */
    void enter(String operation) {
        if (!handle.tryEnter()) {
            awaitHandle(operation);
        }
        if (!handle.isLive()) {
            handle.leave();
            member.checkLatch();
            throw finished(operation);
        }
    }

    void requireUnfinished(String operation) {
        if (handle.isFinalized()) {
            throw finished(operation);
        }
    }

    private IllegalStateException finished(String operation) {
        return new IllegalStateException(operation + " on rank " + rank()
                + ": the communicator has been finished, and can only be closed; make a new one");
    }

    /** Waits until the failed communicator has been revoked or aborted. */
    void awaitStopped() {
        Waits.until(handle::isStopped, "stopping the communicator", timeout.plus(FREE_LIMIT), Backoff.PARK);
    }

    private void awaitHandle(String operation) {
        try {
            Waits.until(handle::tryEnter, "libnccl", timeout, Backoff.HOST, member);
        } catch (WaitException e) {
            throw member.fail(monitor.gaveUp(operation, Thread.currentThread().isInterrupted()));
        }
    }

    /** Completes a call and checks its result. For the holder of the handle's lock. */
    void finish(String operation, int result) {
        int outcome = handle.complete(result, handle::isAbandoned);
        if (outcome != NcclH.ncclSuccess()) {
            throw Nccl.error(outcome, operation, rank());
        }
    }

    /** Waits for a task that has the handle's lock, and fails the communicator if it cannot. */
    void await(String operation, NativeTask task) {
        try {
            BooleanSupplier over = () -> task.isDone() || member.failedLongerThan(STOP_LIMIT.toNanos());
            Waits.until(over, "libnccl", timeout, Backoff.HOST);
        } catch (WaitException e) {
            Failure failure = member.latch(
                    monitor.gaveUp(operation, Thread.currentThread().isInterrupted()));
            task.awaitQuietly(STOP_LIMIT);
            throw failure.toException();
        }
        member.checkLatch();
        task.rethrow();
    }

    /** Notes that a window has been registered, which is what starts libnccl's one-sided machinery. */
    public void noteWindow() {
        hadWindow = true;
    }

    boolean hadWindow() {
        return hadWindow;
    }

    /** Fails the job for an error of libnccl's. */
    CommunicationException fail(NcclException error) {
        return member.fail(monitor.failure(error));
    }

    void releaseWhenIdle(ResourceLifetime owned) {
        // An idle moment holds the handle's lock. What a failed or suspended communicator has stays until that is
        // freed.
        context().reclaimer().whenIdle(() -> {
            boolean due;
            synchronized (resources) {
                due = handle.isLive() && !callOrder.isSuspended() && resources.remove(owned);
            }
            if (due) {
                handBack(owned);
                owned.free();
            }
        });
    }

    private void handBack(ResourceLifetime owned) {
        int result = context().call(() -> owned.handBack.applyAsInt(handle.pointer()));
        if (result == NcclH.ncclInProgress()) {
            result = handle.complete(result, Deadline.after(FREE_LIMIT)::hasPassed);
        }
        Nccl.warn(result, "releasing " + owned, rank());
    }

    void release() {
        handle.retryStop();
        context().reclaimer().whenIdle(this::free);
    }

    /** Runs at an idle moment, because libnccl frees device memory, which waits for every running kernel. */
    private void free() {
        member.detach();
        boolean live = handle.isLive();
        List<ResourceLifetime> left = resources();
        NativeTask task;
        try {
            task = NativeTask.start("libnccl-free", () -> {
                if (live) {
                    left.forEach(this::handBack);
                }
                handle.free();
                left.forEach(ResourceLifetime::free);
            });
        } catch (Nccl4jException | OutOfMemoryError noThread) {
            // The next thread that closes, allocates or ends a wait tries again.
            context().reclaimer().when(() -> true, this::release);
            return;
        }
        synchronized (resources) {
            resources.clear();
        }
        context().reclaimer().remove(handle);
        task.delayingExit().awaitQuietly(timeout.compareTo(FREE_LIMIT) < 0 ? timeout : FREE_LIMIT);
    }
}
