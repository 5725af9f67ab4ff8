package io.github.nccl4j;

import io.github.nccl4j.control.Failure;
import io.github.nccl4j.control.Member;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.engine.Kind;
import io.github.nccl4j.engine.Validator;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.stream.HostQueue;
import io.github.nccl4j.stream.Lane;
import io.github.nccl4j.stream.WorkQueue;
import io.github.nccl4j.sync.Waits;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** Takes one rank's calls in every form: validates each, numbers it, orders it and hands it to the engine. */
final class Dispatcher {
    /** How long {@link #close} lets another thread's enqueue take before it takes that thread to be stuck. */
    private static final Duration CLOSE_GRACE = Duration.ofSeconds(1);

    private final Member member;
    private final Backend backend;
    private final Validator validator;
    private final Lane lane;
    private final ReentrantLock lock;
    private final Duration waitLimit;
    private final Call call = new Call();
    private final AtomicInteger blockedThreads = new AtomicInteger();
    private final AtomicBoolean closing = new AtomicBoolean();

    /** For calls that name no stream. Made on first need, as a GPU has few hardware queues. Guarded by the lock. */
    private @Nullable WorkQueue ownQueue;

    Dispatcher(Member member, Backend backend, Duration timeout) {
        this.member = member;
        this.backend = backend;
        this.validator = new Validator(
                member.rank(),
                member.size(),
                backend instanceof Backend.OnDevice device ? device.context().ordinal() : Validator.HOST);
        this.lane = new Lane(member, () -> {
            member.depart();
            backend.release();
        });
        this.lock = lane.lock();
        // The engine's own deadline comes first. This one is for work that is stuck behind somebody else's.
        this.waitLimit = Duration.ofNanos(Waits.nanos(timeout)).plus(Waits.DEFAULT_LIMIT);
    }

    void enqueue(Kind kind, Buffer send, Buffer recv, ReduceOp op, @Nullable WorkQueue queue) {
        lock.lock();
        try {
            requireUsable();
            submit(admit(kind, send, recv, op, false, queue));
        } finally {
            call.clear();
            lock.unlock();
        }
    }

    Request start(Kind kind, Buffer send, Buffer recv, ReduceOp op) {
        lock.lock();
        try {
            requireUsable();
            WorkQueue queue = admit(kind, send, recv, op, true, null);
            submit(queue);
            return new MarkedRequest(queue.mark(false), waitLimit);
        } finally {
            call.clear();
            lock.unlock();
        }
    }

    void run(Kind kind, Buffer send, Buffer recv, ReduceOp op) {
        blockedThreads.incrementAndGet();
        try {
            WorkQueue queue;
            long ticket;
            lock.lock();
            try {
                requireUsable();
                queue = admit(kind, send, recv, op, true, null);
                if (backend instanceof Backend.OnHost host && lane.isIdle()) {
                    runHere(host);
                    return;
                }
                ticket = submit(queue);
            } finally {
                call.clear();
                lock.unlock();
            }
            await(queue, ticket, kind);
        } finally {
            blockedThreads.decrementAndGet();
        }
    }

    /** Uses up a call's number, for a refusal that the caller makes. */
    <T extends RuntimeException> T refuse(T refusal) {
        lock.lock();
        try {
            requireUsable();
            member.refuse(String.valueOf(refusal.getMessage()));
            return refusal;
        } finally {
            lock.unlock();
        }
    }

    /** Fills {@link #call}. Accepted or refused, it takes its number, so that it never pairs with a peer's other call. */
    private WorkQueue admit(Kind kind, Buffer send, Buffer recv, ReduceOp op, boolean own, @Nullable WorkQueue queue) {
        WorkQueue checked;
        try {
            validator.check(call, kind, send, recv, op);
            checked = own ? ownQueue() : validator.checkQueue(kind, queue);
            backend.check(call);
        } catch (RuntimeException refusal) {
            member.refuse(String.valueOf(refusal.getMessage()));
            throw refusal;
        }
        call.setNumber(member.accept());
        return checked;
    }

    /** Returns the ticket of {@link #call} on the queue. */
    private long submit(WorkQueue queue) {
        try {
            return switch (backend) {
                case Backend.OnDevice device -> launch(device, (CudaQueue) queue);
                case Backend.OnHost host -> submit(host, (HostQueue) queue);
            };
        } catch (RuntimeException e) {
            throw fail(call.header().describe(), e);
        }
    }

    private long launch(Backend.OnDevice device, CudaQueue queue) {
        long ticket;
        lane.begin(queue);
        try {
            call.send().useOn(queue);
            call.recv().useOn(queue);
            device.launch(call, queue);
        } finally {
            ticket = queue.end();
        }
        return ticket;
    }

    private long submit(Backend.OnHost host, HostQueue queue) {
        Call queued = call.copy();
        queued.send().holdWith(queued.recv());
        lane.retain();
        Runnable release = () -> {
            queued.send().releaseWith(queued.recv());
            lane.release();
        };
        try {
            return lane.submit(queue, () -> {
                try {
                    host.run(queued);
                } catch (RuntimeException | Error e) {
                    latch(queued.header().describe(), e);
                } finally {
                    release.run();
                }
            });
        } catch (RuntimeException e) {
            release.run();
            throw e;
        }
    }

    private void runHere(Backend.OnHost host) {
        try {
            call.send().holdWith(call.recv());
            try {
                host.run(call);
            } finally {
                call.send().releaseWith(call.recv());
            }
        } catch (RuntimeException e) {
            throw fail(call.header().describe(), e);
        }
    }

    private void await(WorkQueue queue, long ticket, Kind kind) {
        try {
            queue.await(ticket, waitLimit);
        } catch (RuntimeException e) {
            throw fail(kind.method(), e);
        }
    }

    /** An accepted call cannot be taken back, since peers are waiting for it. So whatever stops one fails the job. */
    private Failure latch(String what, Throwable cause) {
        Reason reason = cause instanceof WaitException
                ? Thread.currentThread().isInterrupted() ? Reason.ABORTED : Reason.TIMEOUT
                : Reason.SYSTEM;
        String message = what + " failed on rank " + member.rank() + ": " + cause.getMessage();
        return member.latch(new Failure(reason, List.of(member.rank()), message, cause));
    }

    private CommunicationException fail(String what, RuntimeException cause) {
        Failure first = latch(what, cause);
        return cause instanceof CommunicationException known && first.message().equals(known.getMessage())
                ? known
                : first.toException();
    }

    private WorkQueue ownQueue() {
        if (ownQueue == null) {
            ownQueue =
                    backend instanceof Backend.OnDevice device ? CudaQueue.create(device.context()) : new HostQueue();
        }
        return ownQueue;
    }

    void requireOpen() {
        if (lane.isClosed()) {
            throw new IllegalStateException("the communicator of rank " + member.rank() + " is closed; make a new one");
        }
    }

    private void requireUsable() {
        requireOpen();
        member.checkLatch();
    }

    void abort(String why) {
        if (!lane.isDisposed()) {
            member.latch(Failure.of(Reason.ABORTED, member.rank(), "rank " + member.rank() + " " + why));
        }
    }

    void close() {
        if (!closing.compareAndSet(false, true)) {
            return;
        }
        lane.markClosed();
        if (blockedThreads.get() > 0 || !Waits.tryLock(lock, CLOSE_GRACE)) {
            abort("was closed while another thread was in a call");
            lock.lock();
        }
        try {
            if (ownQueue != null) {
                ownQueue.close();
            }
        } finally {
            lock.unlock();
        }
        lane.release();
    }
}
