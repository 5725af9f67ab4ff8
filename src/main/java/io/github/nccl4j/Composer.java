package io.github.nccl4j;

import io.github.nccl4j.control.Member;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.engine.Composite;
import io.github.nccl4j.engine.CompositeCalls;
import io.github.nccl4j.engine.CompositeValidator;
import io.github.nccl4j.engine.Features;
import io.github.nccl4j.engine.Internals;
import io.github.nccl4j.engine.Kind;
import io.github.nccl4j.engine.Probe;
import io.github.nccl4j.engine.Seat;
import io.github.nccl4j.engine.Validator;
import io.github.nccl4j.engine.hybrid.DeviceFolder;
import io.github.nccl4j.engine.hybrid.HostFolder;
import io.github.nccl4j.engine.hybrid.Recipe;
import io.github.nccl4j.engine.hybrid.Step;
import io.github.nccl4j.engine.nccl.Gates;
import io.github.nccl4j.engine.nccl.NcclBackend;
import io.github.nccl4j.engine.nccl.NcclGroup;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.model.Capability;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Mode;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.stream.HostQueue;
import io.github.nccl4j.stream.WorkQueue;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes one rank's composed operations in every form, as the {@link Dispatcher} takes the native ones. Each gets one call
 * number, and all its steps are enqueued in one turn.
 */
final class Composer {
    private static final long DEVICE_SCRATCH_BYTES = 16 << 20;

    /** Small enough to stay in the cache between a round's steps. */
    private static final long HOST_SCRATCH_BYTES = 2 << 20;

    private record Admitted(Composite composite, List<Step> steps, WorkQueue queue) {}

    private final Dispatcher dispatcher;
    private final Member member;
    private final Abilities abilities;
    private final Recipe recipe;
    private final Scratch scratch;
    private final HostFolder hostFolder = new HostFolder();
    private final @Nullable DeviceFolder deviceFolder;

    /** In the hybrid mode on a GPU this loads a kernel, which may wait for the device to be idle. */
    Composer(Seat seat, Dispatcher dispatcher, @Nullable Device device) {
        this.dispatcher = dispatcher;
        this.member = seat.member();
        this.abilities = Abilities.of(seat);
        this.recipe =
                new Recipe(member.rank(), member.size(), device == null ? HOST_SCRATCH_BYTES : DEVICE_SCRATCH_BYTES);
        this.scratch = new Scratch(device, DataType.INT8);
        this.deviceFolder = abilities.mode() == Mode.HYBRID && seat.backend() instanceof Backend.OnDevice gpu
                ? new DeviceFolder(gpu.context(), seat.config().timeout())
                : null;
    }

    static boolean takes(Operation operation) {
        return Features.composed(operation) != null;
    }

    Abilities abilities() {
        return abilities;
    }

    void enqueue(Operation operation, @Nullable WorkQueue queue) {
        dispatcher.inTurn(() -> submit(admit(operation, false, queue)));
    }

    Request start(Operation operation) {
        return dispatcher.inTurn(() ->
                new MarkedRequest(List.of(submit(admit(operation, true, null)).mark(false)), dispatcher.waitLimit()));
    }

    void run(Operation operation) {
        dispatcher.beginBlocking();
        try {
            Request request = start(operation);
            try {
                request.await();
            } catch (RuntimeException e) {
                throw dispatcher.fail(Features.method(Objects.requireNonNull(Features.composed(operation))), e);
            }
        } finally {
            dispatcher.endBlocking();
        }
    }

    /** Does all that can be refused, the allocation of scratch included. */
    private Admitted admit(Operation operation, boolean own, @Nullable WorkQueue queue) {
        dispatcher.requireUsable();
        try {
            CompositeValidator validator = new CompositeValidator(dispatcher.validator(), operation);
            Composite composite = validator.check();
            Capability capability = abilities.of(
                    composite.feature(),
                    composite.type(),
                    composite instanceof Composite.Folding folding ? folding.op() : ReduceOp.SUM);
            if (!capability.isSupported()) {
                throw new UnsupportedOperationException(Features.method(composite.feature()) + " on rank "
                        + member.rank() + ": " + capability.reason());
            }
            if (dispatcher.backend() instanceof NcclBackend libnccl) {
                Gates.requireReady(libnccl.comm(), Features.method(composite.feature()));
            }
            WorkQueue checked = own ? dispatcher.ownQueue() : validator.checkQueue(queue);
            return new Admitted(
                    composite, recipe.steps(composite, bytes -> Internals.region(scratch.take(bytes))), checked);
        } catch (RuntimeException refusal) {
            throw dispatcher.refuse(Validator.kindOf(operation), refusal);
        }
    }

    private WorkQueue submit(Admitted admitted) {
        Composite composite = admitted.composite();
        WorkQueue queue = admitted.queue();
        String name = Features.method(composite.feature());
        long number = member.accept();
        member.record(name, number, count(composite), composite.type().name(), composite.root());
        try {
            if (dispatcher.backend() instanceof NcclBackend) {
                // libnccl compares nothing, so barriers would only cost time. An empty operation still keeps its place.
                onDevice((CudaQueue) queue, () -> {});
                runSteps(admitted);
            } else {
                runBetweenBarriers(admitted, number);
            }
        } catch (RuntimeException e) {
            throw dispatcher.fail("call #" + number + " (" + name + ")", e);
        }
        return queue;
    }

    private void runBetweenBarriers(Admitted admitted, long number) {
        Composite composite = admitted.composite();
        WorkQueue queue = admitted.queue();
        // The first exchange has every peer. If one cannot be connected, no barrier must make the call look completed.
        if (!admitted.steps().isEmpty() && admitted.steps().getFirst() instanceof Step.Exchange first) {
            calls(first, composite.type()).forEach(dispatcher.backend()::prepare);
        }
        dispatcher.submit(List.of(CompositeCalls.barrier(composite, number)), queue);
        if (queue instanceof HostQueue host) {
            dispatcher.lane().submit(host, () -> reopen(number));
        }
        try {
            runSteps(admitted);
        } catch (RuntimeException e) {
            // First, so that the barrier below cannot wait.
            throw dispatcher.fail("call #" + number, e);
        } finally {
            // A GPU reports a call as unfinished only from a collective that fails.
            dispatcher.submit(List.of(CompositeCalls.barrier(composite, number)), queue);
        }
    }

    /** The host's executor takes the first barrier for the whole call. */
    private void reopen(long number) {
        if (member.lastCompleted() == number) {
            member.completed(number - 1);
        }
    }

    private void runSteps(Admitted admitted) {
        for (Step step : admitted.steps()) {
            switch (step) {
                case Step.Exchange exchange ->
                    exchange(calls(exchange, admitted.composite().type()), admitted.queue());
                case Step.Fold fold -> fold(fold, admitted.queue());
            }
        }
    }

    /** Returns a count that all ranks have in common, since a diagnosis compares their records. */
    private static long count(Composite composite) {
        return composite instanceof Composite.Folding folding
                ? folding.send().bytes() / folding.type().bytes()
                : 0;
    }

    /** The ring engine gets the empty messages too, since the peer may expect a full one. */
    private void exchange(List<Call> calls, WorkQueue queue) {
        if (dispatcher.backend() instanceof NcclBackend libnccl) {
            List<Call> full = calls.stream().filter(call -> call.count() > 0).toList();
            if (!full.isEmpty()) {
                CudaQueue cuda = (CudaQueue) queue;
                Probe probe = dispatcher.probe();
                new NcclGroup(full.stream()
                                .map(call -> new NcclGroup.Item(libnccl, call, cuda))
                                .toList())
                        .launch(() -> probe.beforeLaunch(full, cuda), () -> probe.afterLaunch(cuda));
            }
        } else {
            dispatcher.submit(calls, queue);
        }
    }

    private static List<Call> calls(Step.Exchange exchange, DataType type) {
        return Stream.concat(
                        exchange.sends().stream().map(span -> CompositeCalls.message(Kind.SEND, type, span)),
                        exchange.recvs().stream().map(span -> CompositeCalls.message(Kind.RECV, type, span)))
                .toList();
    }

    private void fold(Step.Fold fold, WorkQueue queue) {
        switch (queue) {
            case CudaQueue cuda ->
                onDevice(cuda, () -> Objects.requireNonNull(deviceFolder).launch(fold, cuda));
            case HostQueue host -> foldOnHost(fold, host);
        }
    }

    private void onDevice(CudaQueue queue, Runnable launch) {
        dispatcher.lane().begin(queue, 0);
        try {
            launch.run();
        } finally {
            queue.end();
        }
    }

    private void foldOnHost(Step.Fold fold, HostQueue queue) {
        Allocation memory = fold.scratch().allocation();
        memory.retain();
        try {
            dispatcher.lane().submit(queue, () -> {
                try {
                    hostFolder.run(fold);
                } catch (RuntimeException | Error e) {
                    dispatcher.fail("a local fold", new IllegalStateException(e));
                } finally {
                    memory.release();
                }
            });
        } catch (RuntimeException e) {
            memory.release();
            throw e;
        }
    }

    void close() {
        scratch.close();
    }
}
