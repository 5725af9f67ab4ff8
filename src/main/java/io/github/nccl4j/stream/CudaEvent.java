package io.github.nccl4j.stream;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Cuda;
import java.lang.foreign.MemorySegment;

/** A {@code CUevent}. Its holder keeps it from being used after {@link #destroy}. */
record CudaEvent(Context context, MemorySegment handle) {
    static CudaEvent create(Context context, boolean timed) {
        int flags = timed ? CudaH.CU_EVENT_DEFAULT() : CudaH.CU_EVENT_DISABLE_TIMING();
        return new CudaEvent(context, context.create("cuEventCreate", out -> CudaH.cuEventCreate(out, flags)));
    }

    void recordOn(MemorySegment stream) {
        context.enter();
        try {
            Cuda.check(CudaH.cuEventRecord(handle, stream), "cuEventRecord");
        } finally {
            context.leave();
        }
    }

    /** Makes the stream wait for what the event stands for now. Recording it again later changes nothing for it. */
    void holdBack(Context streamContext, MemorySegment stream) {
        streamContext.run("cuStreamWaitEvent", () -> CudaH.cuStreamWaitEvent(stream, handle, 0));
    }

    boolean isPassed() {
        return Cuda.isReady(context.call(() -> CudaH.cuEventQuery(handle)), "cuEventQuery");
    }

    /** Returns at once, even if the event is pending. */
    void destroy() {
        context.runQuietly("cuEventDestroy", () -> CudaH.cuEventDestroy_v2(handle));
    }
}
