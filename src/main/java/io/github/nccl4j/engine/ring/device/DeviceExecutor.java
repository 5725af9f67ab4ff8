package io.github.nccl4j.engine.ring.device;

import static java.lang.foreign.MemorySegment.NULL;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.control.Member;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Cuda;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.engine.ring.Work;
import io.github.nccl4j.engine.ring.proxy.Proxy;
import io.github.nccl4j.engine.ring.transport.Fabric;
import io.github.nccl4j.error.CudaException;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.stream.Lane;
import io.github.nccl4j.sync.Shared;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs one rank's operations as one kernel launch each. */
final class DeviceExecutor implements Backend.OnDevice {
    private final Context context;
    private final Kernels kernels;
    private final int threads;
    private final Fabric fabric;
    private final Work work;
    private final LaunchArguments arguments;
    private final Status status;
    private final List<Shared> held;
    private @Nullable Lane lane;

    DeviceExecutor(
            Context context,
            Kernels kernels,
            int threads,
            Fabric fabric,
            LaunchArguments arguments,
            Status status,
            List<Shared> held) {
        this.context = context;
        this.kernels = kernels;
        this.threads = threads;
        this.fabric = fabric;
        this.work = new Work(fabric.ring().size(), fabric.layout().geometry());
        this.arguments = arguments;
        this.status = status;
        this.held = held;
    }

    @Override
    public Context context() {
        return context;
    }

    @Override
    public Lane openLane(Member member) {
        lane = Backend.OnDevice.super.openLane(member);
        return lane;
    }

    @Override
    public boolean mustFinishBeforeExit() {
        return fabric.spansProcesses();
    }

    @Override
    public void check(Call call) {
        kernels.functionFor(call);
    }

    @Override
    public void launch(Call call, CudaQueue queue) {
        work.lower(call.kind(), call.count() * call.type().bytes());
        MemorySegment function = kernels.functionFor(call);
        MemorySegment extra = arguments.fill(call, work, queue);
        context.enter();
        try {
            Cuda.check(
                    CudaH.cuLaunchKernel(
                            function, work.channels(), 1, 1, threads, 1, 1, 0, queue.handle(), NULL, extra),
                    "cuLaunchKernel");
        } finally {
            context.leave();
        }
        queue.willAnnounceEnd();
        status.launched(call.number());
        Proxy proxy = fabric.proxy();
        if (proxy != null) {
            proxy.wake();
        }
    }

    @Override
    public void release() {
        if (hasEnded()) {
            tearDown();
        } else {
            context.reclaimer().when(this::hasEnded, this::tearDown);
        }
    }

    private boolean hasEnded() {
        try {
            return lane == null || lane.isIdle();
        } catch (CudaException faulted) {
            return true; // a fault ends all work in the context
        }
    }

    private void tearDown() {
        fabric.release();
        held.forEach(Shared::release);
    }
}
