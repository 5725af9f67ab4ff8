package io.github.nccl4j.dispatch;

import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.stream.CallOrder;
import io.github.nccl4j.stream.WorkQueue;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The one path from the API to an engine. A single call, a composed operation and a group all take it: lock, validate,
 * number, submit, unlock, and wait if the caller blocks.
 *
 * <p>A call that is refused has started nothing. One that has been accepted cannot be taken back, since peers are waiting
 * for it, so whatever stops it fails the communicator.
 */
public final class Submission {
    /** How the user called. */
    public enum Form {
        ENQUEUE,
        START,
        RUN
    }

    /** One of a group's operations. If its queue is null, it goes on its communicator's own. */
    public record GroupEntry(
            Dispatcher rank, Operation operation, @Nullable WorkQueue queue) {}

    private static final String GROUP = "a group";

    private final PendingCall[] calls;

    /** In the order in which they are locked. */
    private final Dispatcher[] ranks;

    private final boolean isGroup;

    /** Makes the submission that a rank uses again for each of its single calls. */
    Submission(PendingCall single) {
        this.calls = new PendingCall[] {single};
        this.ranks = new Dispatcher[] {single.rank};
        this.isGroup = false;
    }

    /** Makes one use of a group. */
    public Submission(List<GroupEntry> group) {
        this.calls = group.stream()
                .map(entry -> new PendingCall(entry.rank()).set(entry.operation(), entry.queue()))
                .toArray(PendingCall[]::new);
        this.ranks = group.stream()
                .map(GroupEntry::rank)
                .distinct()
                .sorted(Comparator.comparing(rank -> rank.backend.callOrder(), CallOrder.LOCK_ORDER))
                .toArray(Dispatcher[]::new);
        this.isGroup = true;
    }

    /** Submits a group. Returns a request for {@link Form#START}. */
    public @Nullable Request submitGroup(Form form) {
        lock(form);
        return submitAndUnlock(form);
    }

    /** Waits for other threads' calls. A single call's arguments can be set after this. */
    void lock(Form form) {
        for (int locked = 0; locked < ranks.length; locked++) {
            try {
                ranks[locked].lock(form == Form.RUN);
            } catch (RuntimeException | Error e) {
                unlock(locked);
                endBlocking(form, locked);
                throw e;
            }
        }
    }

    /** Follows {@link #lock}. */
    @Nullable
    Request submitAndUnlock(Form form) {
        Runnable wait;
        try {
            try {
                boolean queued = submit(form, validate(form));
                if (form == Form.START) {
                    return request();
                }
                wait = form == Form.RUN && queued ? waitForAll() : null;
            } catch (CommunicationException failure) {
                Arrays.stream(calls).forEach(PendingCall::failureThrown);
                throw failure;
            } finally {
                if (!isGroup) {
                    calls[0].clear();
                }
                unlock(ranks.length);
            }
            if (wait != null) {
                wait.run();
            }
            return null;
        } finally {
            endBlocking(form, ranks.length);
        }
    }

    /** Refuses all the calls or none. Returns how the engine will submit a group, and null for a single call. */
    private @Nullable Runnable validate(Form form) {
        requireUsable();
        try {
            if (!isGroup) {
                calls[0].validate(true, form == Form.ENQUEUE);
                return null;
            }
            checkGroup(form);
            return ranks[0].backend.planGroup(items());
        } catch (RuntimeException refusal) {
            for (PendingCall each : calls) {
                each.refuse(refusal);
            }
            throw refusal;
        } catch (Error e) {
            throw fail("checking a call", e);
        }
    }

    private void requireUsable() {
        for (Dispatcher rank : ranks) {
            rank.requireUsable();
        }
    }

    private void checkGroup(Form form) {
        for (PendingCall each : calls) {
            each.validate(false, form == Form.ENQUEUE);
        }
        for (Dispatcher rank : ranks) {
            Stream<PendingCall> own = Arrays.stream(calls).filter(each -> each.rank.equals(rank));
            GroupValidator.check(rank.validator, own.map(each -> each.call).toList());
            if (rank.context.plan().engine() != ranks[0].context.plan().engine()) {
                throw new IllegalArgumentException("a group cannot mix engines; make one for each");
            }
        }
    }

    /** Numbers the calls and hands them to the engine. Returns false if that has already run them to their end. */
    private boolean submit(Form form, @Nullable Runnable group) {
        PendingCall first = calls[0];
        try {
            for (PendingCall each : calls) {
                each.accept();
            }
            if (group != null) {
                group.run();
            } else if (form == Form.RUN && first.rank.backend.runOnCaller(first.call)) {
                return false;
            } else {
                first.rank.backend.submit(first.call, first.queue());
            }
            return true;
        } catch (RuntimeException | Error e) {
            throw fail(isGroup ? GROUP : first.call, e);
        }
    }

    private Request request() {
        try {
            return new MarkerRequest(
                    Arrays.stream(calls)
                            .map(PendingCall::queue)
                            .distinct()
                            .map(queue -> queue.mark(false))
                            .toList(),
                    Arrays.stream(ranks)
                            .map(rank -> rank.waitLimit)
                            .max(Comparator.naturalOrder())
                            .orElseThrow());
        } catch (RuntimeException | Error e) {
            throw fail("starting a request", e);
        }
    }

    /** Returns the wait of a blocking call, which runs without the lock. A single call's needs no marker on its stream. */
    private Runnable waitForAll() {
        Request request = isGroup ? request() : null;
        String name = isGroup ? GROUP : calls[0].call.method();
        WorkQueue queue = calls[0].queue();
        long ticket = queue.lastTicket();
        return () -> {
            try {
                if (request != null) {
                    request.await();
                } else {
                    queue.await(ticket, ranks[0].waitLimit);
                }
            } catch (RuntimeException | Error e) {
                throw fail(name, e);
            }
        };
    }

    /** Returns the engine's estimate for a group, whose calls take no numbers. */
    public Duration simulate() {
        lock(Form.START);
        try {
            requireUsable();
            checkGroup(Form.START);
            Supplier<Duration> simulation = ranks[0].backend.planSimulation(items());
            try {
                return simulation.get();
            } catch (RuntimeException | Error e) {
                throw fail(GROUP, e);
            }
        } finally {
            unlock(ranks.length);
        }
    }

    private List<Backend.GroupCall> items() {
        return Arrays.stream(calls)
                .map(each -> new Backend.GroupCall(each.rank.backend, each.call, each.queue()))
                .toList();
    }

    /** Fails every communicator, since the peers of each are waiting for their part. */
    private CommunicationException fail(Object what, Throwable cause) {
        for (Dispatcher rank : ranks) {
            rank.member.latch(what, cause);
        }
        return ranks[0].fail(what, cause);
    }

    private void unlock(int count) {
        for (int i = 0; i < count; i++) {
            ranks[i].backend.callOrder().unlock();
        }
    }

    private void endBlocking(Form form, int count) {
        for (int i = 0; form == Form.RUN && i < count; i++) {
            ranks[i].endBlocking();
        }
    }
}
