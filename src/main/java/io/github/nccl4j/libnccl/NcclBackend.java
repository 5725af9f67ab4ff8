package io.github.nccl4j.libnccl;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.engine.CallKind;
import io.github.nccl4j.engine.Regrouper;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.DeviceMemory;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.PutSignal;
import io.github.nccl4j.stream.CallOrder;
import io.github.nccl4j.stream.CudaQueue;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One rank on libnccl. A warm call goes straight in, and any other by a thread that the caller can stop waiting for. */
public final class NcclBackend implements Backend.OnDevice {
    final NcclCalls calls;
    final ConnectedShapes connectedShapes;
    private final NcclComm comm;
    private final NcclPreconditions preconditions;
    private final NcclRegrouper children;
    private final Config config;
    private volatile @Nullable Allocation barrierByte;

    NcclBackend(NcclComm comm, Config config) {
        this.comm = comm;
        this.config = config;
        this.calls = new NcclCalls(comm.size());
        this.connectedShapes = new ConnectedShapes(comm.size());
        this.preconditions = new NcclPreconditions(comm, config);
        this.children = new NcclRegrouper(comm);
    }

    public NcclComm comm() {
        return comm;
    }

    @Override
    public Optional<Regrouper> regrouper() {
        return Optional.of(children);
    }

    @Override
    public Context context() {
        return comm.context();
    }

    @Override
    public CallOrder openCallOrder(Member member) {
        return comm.callOrder();
    }

    /** Returns libnccl's mode, which is unknown for a borrowed communicator. The variable overrides the setting. */
    Optional<Boolean> blocking() {
        String variable = System.getenv("NCCL_COMM_BLOCKING");
        if ("0".equals(variable) || "1".equals(variable)) {
            return Optional.of(variable.equals("1"));
        }
        return comm.handle.isOwned()
                ? Optional.of((Boolean) config.ncclFields().getOrDefault("blocking", true))
                : Optional.empty();
    }

    @Override
    public void check(Call call) {
        preconditions.check(call);
        if (call.kind() == CallKind.BARRIER && barrierByte == null) {
            Allocation made = DeviceMemory.allocate(context(), 1, "a barrier");
            calls.barrierByte = MemorySegment.ofAddress(made.address());
            barrierByte = made;
        }
    }

    @Override
    public void launch(Call call, CudaQueue queue) {
        String operation = call.kind().method();
        useResources(call, queue);
        comm.enter(operation);
        if (!connectedShapes.touch(call)) {
            launchCold(call.copy(), queue.handle());
            return;
        }
        comm.monitor().entering(operation);
        try {
            int result;
            context().enter();
            try {
                result = calls.issue(call, comm.handle.pointer(), queue.handle());
            } finally {
                context().leave();
            }
            if (result != NcclH.ncclSuccess()) {
                comm.finish(operation, result);
            }
        } finally {
            comm.monitor().left();
            comm.handle.leave();
        }
    }

    private void launchCold(Call call, MemorySegment stream) {
        String operation = call.kind().method();
        comm.monitor().note(operation);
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
        Allocation made = barrierByte;
        if (made != null) {
            made.close();
        }
    }
}
