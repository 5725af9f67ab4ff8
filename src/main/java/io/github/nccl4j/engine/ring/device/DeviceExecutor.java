package io.github.nccl4j.engine.ring.device;

import static java.lang.foreign.MemorySegment.NULL;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Cuda;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.engine.ring.Work;
import io.github.nccl4j.stream.CudaQueue;
import java.lang.foreign.MemorySegment;

/** Runs one rank's operations as one kernel launch each. */
record DeviceExecutor(
        Context context, Kernels kernels, int threads, Work work, LaunchArguments arguments, Runnable teardown)
        implements Backend.OnDevice {
    @Override
    public void check(Call call) {
        kernels.functionFor(call);
    }

    @Override
    public void launch(Call call, CudaQueue queue) {
        work.lower(call.kind(), call.count() * call.type().bytes());
        MemorySegment function = kernels.functionFor(call);
        MemorySegment extra = arguments.fill(call, work);
        context.enter();
        try {
            Cuda.check(
                    CudaH.cuLaunchKernel(
                            function, work.channels(), 1, 1, threads, 1, 1, 0, queue.handle(), NULL, extra),
                    "cuLaunchKernel");
        } finally {
            context.leave();
        }
    }

    @Override
    public void release() {
        context.reclaimer().whenIdle(teardown);
    }
}
