package io.github.nccl4j.dispatch;

import io.github.nccl4j.engine.Call;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.libnccl.NcclBackend;
import io.github.nccl4j.libnccl.NcclGroup;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.stream.CallOrder;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.stream.WorkQueue;
import java.time.Duration;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One use of a group: all its operations are checked, then all are numbered and handed to the engine. */
public final class Submission {
    private static final String NAME = "a group";

    /** An operation whose queue is null goes on its communicator's own. */
    public record Entry(
            Dispatcher dispatcher,
            Operation operation,
            @Nullable WorkQueue queue) {}

    private record Checked(Dispatcher dispatcher, Call call, WorkQueue queue) {}

    private final List<Entry> entries;

    /** In the order in which their call orders are locked. */
    private final List<Dispatcher> dispatchers;

    public Submission(List<Entry> entries) {
        this.entries = entries;
        this.dispatchers = entries.stream()
                .map(Entry::dispatcher)
                .distinct()
                .sorted(Comparator.comparing(Dispatcher::callOrder, CallOrder.LOCK_ORDER))
                .toList();
    }

    public void enqueue() {
        locked(() -> submit(true));
    }

    public Request start() {
        return locked(() -> new MarkerRequest(
                submit(false).stream()
                        .map(Checked::queue)
                        .distinct()
                        .map(queue -> queue.mark(false))
                        .toList(),
                dispatchers.stream()
                        .map(Dispatcher::waitLimit)
                        .max(Comparator.naturalOrder())
                        .orElseThrow()));
    }

    public void run() {
        dispatchers.forEach(Dispatcher::beginBlocking);
        try {
            Request request = start();
            try {
                request.await();
            } catch (RuntimeException e) {
                throw failAll(e);
            }
        } finally {
            dispatchers.forEach(Dispatcher::endBlocking);
        }
    }

    public Duration simulate() {
        return locked(() -> {
            NcclGroup group = fused(check(false));
            if (group == null) {
                throw new UnsupportedOperationException("only the libnccl engine can simulate a group");
            }
            group.checkSimulation();
            try {
                return group.simulate();
            } catch (RuntimeException e) {
                throw failAll(e);
            }
        });
    }

    private List<Checked> submit(boolean needsStreams) {
        List<Checked> calls;
        Runnable launch;
        try {
            calls = check(needsStreams);
            NcclGroup group = fused(calls);
            launch = group == null ? onRing(calls) : onLibnccl(group, calls);
        } catch (RuntimeException refusal) {
            entries.forEach(entry -> entry.dispatcher().refuse(Validator.kindOf(entry.operation()), refusal));
            throw refusal;
        }
        calls.forEach(each -> each.dispatcher().accept(each.call()));
        try {
            launch.run();
        } catch (RuntimeException e) {
            throw failAll(e);
        }
        return calls;
    }

    /** libnccl has a rank's streams wait for each other and for the whole group, so any of them can time it. */
    private Runnable onLibnccl(NcclGroup group, List<Checked> calls) {
        Map<Dispatcher, CudaQueue> timed = new LinkedHashMap<>();
        calls.forEach(each -> timed.putIfAbsent(each.dispatcher(), (CudaQueue) each.queue()));
        timed.keySet().removeIf(dispatcher -> !dispatcher.probe().isOn());
        return () -> group.launch(
                () -> timed.forEach((dispatcher, queue) ->
                        dispatcher.probe().beforeLaunch(partOf(dispatcher, calls, Checked::call), queue)),
                () -> timed.forEach((dispatcher, queue) -> dispatcher.probe().afterLaunch(queue)));
    }

    private Runnable onRing(List<Checked> calls) {
        Map<Dispatcher, List<WorkQueue>> named = new LinkedHashMap<>();
        dispatchers.forEach(dispatcher -> named.put(
                dispatcher,
                partOf(dispatcher, calls, Checked::queue).stream().distinct().toList()));
        GroupStreams detours = new GroupStreams(named);
        return () -> {
            dispatchers.forEach(dispatcher ->
                    dispatcher.submit(partOf(dispatcher, calls, Checked::call), detours.queueOf(dispatcher)));
            detours.join();
        };
    }

    private static <T> List<T> partOf(Dispatcher dispatcher, List<Checked> calls, Function<Checked, T> field) {
        return calls.stream()
                .filter(each -> each.dispatcher().equals(dispatcher))
                .map(field)
                .toList();
    }

    private List<Checked> check(boolean needsStreams) {
        if (needsStreams && entries.stream().anyMatch(entry -> entry.queue() == null)) {
            throw new IllegalArgumentException("an operation without a stream could not be waited for after enqueue();"
                    + " add it with one, or use start()");
        }
        List<Checked> calls = entries.stream()
                .map(entry -> {
                    Call call = new Call();
                    WorkQueue queue =
                            entry.dispatcher().check(call, entry.operation(), entry.queue() == null, entry.queue());
                    return new Checked(entry.dispatcher(), call, queue);
                })
                .toList();
        dispatchers.forEach(
                dispatcher -> dispatcher.validator().checkTogether(partOf(dispatcher, calls, Checked::call)));
        return calls;
    }

    /** Returns null for calls of the ring engine. */
    private @Nullable NcclGroup fused(List<Checked> calls) {
        long onLibnccl = dispatchers.stream()
                .filter(dispatcher -> dispatcher.backend() instanceof NcclBackend)
                .count();
        if (onLibnccl == 0) {
            return null;
        }
        if (onLibnccl < dispatchers.size()) {
            throw new IllegalArgumentException("a group cannot mix engines; make one for each");
        }
        return new NcclGroup(calls.stream()
                .map(each -> new NcclGroup.Item(
                        (NcclBackend) each.dispatcher().backend(), each.call(), (CudaQueue) each.queue()))
                .toList());
    }

    /** The peers of every communicator are waiting for their part of the group. */
    private CommunicationException failAll(RuntimeException cause) {
        CommunicationException first = null;
        for (Dispatcher dispatcher : dispatchers) {
            CommunicationException failure = dispatcher.fail(NAME, cause);
            first = first == null ? failure : first;
        }
        return Objects.requireNonNull(first);
    }

    private <T> T locked(Supplier<T> body) {
        dispatchers.forEach(dispatcher -> dispatcher.callOrder().lock().lock());
        try {
            dispatchers.forEach(Dispatcher::requireUsable);
            return body.get();
        } finally {
            dispatchers.forEach(dispatcher -> dispatcher.callOrder().lock().unlock());
        }
    }
}
