package io.github.nccl4j.libnccl;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.dispatch.Backend;
import io.github.nccl4j.dispatch.Regrouper;
import io.github.nccl4j.executor.device.DeviceBackend;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.DeviceMemory;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.PutSignal;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.stream.WorkQueue;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** One rank on libnccl. A warm call goes straight in, and any other by a thread that the caller can stop waiting for. */
public final class NcclBackend extends DeviceBackend {
    final NcclCalls calls;
    final ConnectedShapes connectedShapes;
    final NcclComm comm;
    private final NcclPreconditions preconditions;
    private final NcclRegrouper children;
    private final Config config;

    NcclBackend(NcclComm comm, Config config) {
        super(comm.member, comm.callOrder(), comm.context());
        this.comm = comm;
        this.config = config;
        this.calls = new NcclCalls(comm.size());
        this.connectedShapes = new ConnectedShapes(comm.size());
        this.preconditions = new NcclPreconditions(comm, config);
        this.children = new NcclRegrouper(comm);
    }

    /** Returns a rank's {@code ncclComm_t}, or nothing on another engine. */
    public static Optional<NcclComm> commOf(Backend backend) {
        return backend instanceof NcclBackend libnccl ? Optional.of(libnccl.comm) : Optional.empty();
    }

    @Override
    public Optional<Regrouper> regrouper() {
        return Optional.of(children);
    }

    /** Returns libnccl's mode, which is unknown for a borrowed communicator. The variable overrides the setting. */
    Optional<Boolean> blocking() {
        String variable = System.getenv("NCCL_COMM_BLOCKING");
        if ("0".equals(variable) || "1".equals(variable)) {
            return Optional.of(variable.equals("1"));
        }
        return comm.handle.owned
                ? Optional.of((Boolean) config.ncclFields().getOrDefault("blocking", true))
                : Optional.empty();
    }

    @Override
    public void check(Call call) {
        preconditions.check(call);
        if (call.kind() == CallKind.BARRIER && calls.barrierByte.address() == 0) {
            Allocation made = DeviceMemory.allocate(gpu(), 1, "a barrier");
            calls.barrierByte = MemorySegment.ofAddress(made.address());
            member.whenDetached(made::close);
        }
    }

    @Override
    public Runnable planGroup(List<GroupCall> items) {
        return new NcclGroup(items)::launch;
    }

    @Override
    public Supplier<Duration> planSimulation(List<GroupCall> items) {
        NcclGroup group = new NcclGroup(items);
        group.checkSimulation();
        return group::simulate;
    }

    /** libnccl compares nothing. The call only takes its place in the order, which an empty one has too. */
    @Override
    protected void beginComposed(Call call, WorkQueue queue) {
        callOrder().begin((CudaQueue) queue, 1).close();
    }

    @Override
    protected void endComposed(Call call, WorkQueue queue) {}

    /** Takes a composed call's messages, of which libnccl needs only those with data. */
    @Override
    protected void submitTogether(List<Call> messages, WorkQueue queue) {
        List<GroupCall> items = messages.stream()
                .filter(message -> message.count() > 0)
                .map(message -> new GroupCall(this, message, queue))
                .toList();
        if (!items.isEmpty()) {
            new NcclGroup(items).launch();
        }
    }

    /** Takes a batch of one, since several calls go through an {@link NcclGroup}. */
    @Override
    protected void launch(List<Call> batch, CudaQueue queue) {
        Call call = batch.get(0);
        String operation = call.kind().method();
        useResources(call, queue);
        comm.enter(operation);
        if (!connectedShapes.touch(call)) {
            launchCold(call.copy(), queue.handle());
            return;
        }
        comm.monitor.entering(operation);
        try {
            int result;
            try (var _ = gpu().enter()) {
                result = calls.issue(call, comm.handle.pointer(), queue.handle());
            }
            if (result != NcclH.ncclSuccess()) {
                comm.finish(operation, result);
            }
        } finally {
            comm.monitor.left();
            comm.handle.leave();
        }
    }

    private void launchCold(Call call, MemorySegment stream) {
        String operation = call.kind().method();
        comm.monitor.note(operation);
        comm.await(operation, comm.start(operation, handle -> calls.issue(call, handle, stream)));
    }

    static void useResources(Call call, CudaQueue queue) {
        if (call.reduction() instanceof ReductionHandle custom) {
            custom.owned().useOn(queue);
        }
        if (call.detail() instanceof PutSignal put) {
            ((WindowHandle) put.window()).owned().useOn(queue);
        }
    }

    @Override
    public void release() {
        comm.release();
    }
}
