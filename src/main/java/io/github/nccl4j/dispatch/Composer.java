package io.github.nccl4j.dispatch;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.algorithm.ComposedPlanner;
import io.github.nccl4j.algorithm.ComposedStep;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.engine.CallKind;
import io.github.nccl4j.engine.ComposedOperation;
import io.github.nccl4j.engine.CompositeCalls;
import io.github.nccl4j.engine.Features;
import io.github.nccl4j.engine.RankContext;
import io.github.nccl4j.executor.device.DeviceFolder;
import io.github.nccl4j.executor.host.HostFolder;
import io.github.nccl4j.libnccl.NcclBackend;
import io.github.nccl4j.libnccl.NcclGroup;
import io.github.nccl4j.libnccl.NcclPreconditions;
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
public final class Composer {
    private static final long DEVICE_SCRATCH_BYTES = 16 << 20;

    /** Small enough to stay in the cache between a round's steps. */
    private static final long HOST_SCRATCH_BYTES = 2 << 20;

    private record Admitted(ComposedOperation composite, List<ComposedStep> steps, WorkQueue queue) {}

    private final Dispatcher dispatcher;
    private final Member member;
    private final EngineCapabilities capabilities;
    private final ComposedPlanner planner;
    private final ScratchBuffer scratch;
    private final HostFolder hostFolder = new HostFolder();
    private final @Nullable DeviceFolder deviceFolder;

    /** In the hybrid mode on a GPU this loads a kernel, which may wait for the device to be idle. */
    Composer(RankContext rankContext, Dispatcher dispatcher, @Nullable Device device) {
        this.dispatcher = dispatcher;
        this.member = rankContext.member();
        this.capabilities = EngineCapabilities.of(rankContext);
        this.planner = new ComposedPlanner(
                member.rank(), member.size(), device == null ? HOST_SCRATCH_BYTES : DEVICE_SCRATCH_BYTES);
        this.scratch = new ScratchBuffer(device, DataType.INT8);
        this.deviceFolder = capabilities.mode() == Mode.HYBRID && rankContext.backend() instanceof Backend.OnDevice gpu
                ? new DeviceFolder(gpu.context(), rankContext.config().timeout())
                : null;
    }

    static boolean takes(Operation operation) {
        return Features.composed(operation) != null;
    }

    public EngineCapabilities capabilities() {
        return capabilities;
    }

    void enqueue(Operation operation, @Nullable WorkQueue queue) {
        dispatcher.inTurn(() -> submit(admit(operation, false, queue)));
    }

    Request start(Operation operation) {
        return dispatcher.inTurn(() ->
                new MarkerRequest(List.of(submit(admit(operation, true, null)).mark(false)), dispatcher.waitLimit()));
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
            ComposedValidator validator = new ComposedValidator(dispatcher.validator(), operation);
            ComposedOperation composite = validator.check();
            Capability capability = capabilities.of(
                    composite.feature(),
                    composite.type(),
                    composite instanceof ComposedOperation.Folding folding ? folding.op() : ReduceOp.SUM);
            if (!capability.isSupported()) {
                throw new UnsupportedOperationException(Features.method(composite.feature()) + " on rank "
                        + member.rank() + ": " + capability.reason());
            }
            if (dispatcher.backend() instanceof NcclBackend libnccl) {
                NcclPreconditions.requireReady(libnccl.comm(), Features.method(composite.feature()));
            }
            WorkQueue checked = own ? dispatcher.ownQueue() : validator.checkQueue(queue);
            return new Admitted(
                    composite, planner.steps(composite, bytes -> Internals.region(scratch.take(bytes))), checked);
        } catch (RuntimeException refusal) {
            throw dispatcher.refuse(Validator.kindOf(operation), refusal);
        }
    }

    private WorkQueue submit(Admitted admitted) {
        ComposedOperation composite = admitted.composite();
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
        ComposedOperation composite = admitted.composite();
        WorkQueue queue = admitted.queue();
        // The first exchange has every peer. If one cannot be connected, no barrier must make the call look completed.
        if (!admitted.steps().isEmpty() && admitted.steps().getFirst() instanceof ComposedStep.Exchange first) {
            calls(first, composite.type()).forEach(dispatcher.backend()::prepare);
        }
        dispatcher.submit(List.of(CompositeCalls.barrier(composite, number)), queue);
        if (queue instanceof HostQueue host) {
            dispatcher.callOrder().submit(host, () -> reopen(number));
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
        for (ComposedStep step : admitted.steps()) {
            switch (step) {
                case ComposedStep.Exchange exchange ->
                    exchange(calls(exchange, admitted.composite().type()), admitted.queue());
                case ComposedStep.Fold fold -> fold(fold, admitted.queue());
            }
        }
    }

    /** Returns a count that all ranks have in common, since a diagnosis compares their records. */
    private static long count(ComposedOperation composite) {
        return composite instanceof ComposedOperation.Folding folding
                ? folding.send().bytes() / folding.type().bytes()
                : 0;
    }

    /** The ring engine gets the empty messages too, since the peer may expect a full one. */
    private void exchange(List<Call> calls, WorkQueue queue) {
        if (dispatcher.backend() instanceof NcclBackend libnccl) {
            List<Call> full = calls.stream().filter(call -> call.count() > 0).toList();
            if (!full.isEmpty()) {
                CudaQueue cuda = (CudaQueue) queue;
                CallProfiler probe = dispatcher.probe();
                new NcclGroup(full.stream()
                                .map(call -> new NcclGroup.Item(libnccl, call, cuda))
                                .toList())
                        .launch(() -> probe.beforeLaunch(full, cuda), () -> probe.afterLaunch(cuda));
            }
        } else {
            dispatcher.submit(calls, queue);
        }
    }

    private static List<Call> calls(ComposedStep.Exchange exchange, DataType type) {
        return Stream.concat(
                        exchange.sends().stream().map(span -> CompositeCalls.message(CallKind.SEND, type, span)),
                        exchange.recvs().stream().map(span -> CompositeCalls.message(CallKind.RECV, type, span)))
                .toList();
    }

    private void fold(ComposedStep.Fold fold, WorkQueue queue) {
        switch (queue) {
            case CudaQueue cuda ->
                onDevice(cuda, () -> Objects.requireNonNull(deviceFolder).launch(fold, cuda));
            case HostQueue host -> foldOnHost(fold, host);
        }
    }

    private void onDevice(CudaQueue queue, Runnable launch) {
        dispatcher.callOrder().begin(queue, 0);
        try {
            launch.run();
        } finally {
            queue.end();
        }
    }

    private void foldOnHost(ComposedStep.Fold fold, HostQueue queue) {
        Allocation memory = fold.scratch().allocation();
        memory.retain();
        try {
            dispatcher.callOrder().submit(queue, () -> {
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
