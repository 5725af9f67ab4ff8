package io.github.nccl4j.stream;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Cuda;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;

/** A {@code CUevent}. Its holder keeps it from being used after {@link #destroy}. */
public record CudaEvent(Context context, MemorySegment handle) {
    public static CudaEvent create(Context context, boolean timed) {
        int flags = timed ? CudaH.CU_EVENT_DEFAULT() : CudaH.CU_EVENT_DISABLE_TIMING();
        return new CudaEvent(context, context.create("cuEventCreate", out -> CudaH.cuEventCreate(out, flags)));
    }

    public void recordOn(MemorySegment stream) {
        try (var _ = context.enter()) {
            Cuda.check(CudaH.cuEventRecord(handle, stream), "cuEventRecord");
        }
    }

    /** Makes the stream wait for what the event stands for now. Recording it again later changes nothing for it. */
    void holdBack(Context streamContext, MemorySegment stream) {
        streamContext.run("cuStreamWaitEvent", () -> CudaH.cuStreamWaitEvent(stream, handle, 0));
    }

    public boolean isPassed() {
        return Cuda.isReady(context.call(() -> CudaH.cuEventQuery(handle)), "cuEventQuery");
    }

    /** Returns the time between two timed events, or nothing if one has not passed. */
    public OptionalLong nanosSince(CudaEvent earlier) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment millis = arena.allocate(JAVA_FLOAT);
            int result = context.call(() -> CudaH.cuEventElapsedTime(millis, earlier.handle, handle));
            return Cuda.isReady(result, "cuEventElapsedTime")
                    ? OptionalLong.of(Math.round(millis.get(JAVA_FLOAT, 0) * 1e6))
                    : OptionalLong.empty();
        }
    }

    /** Returns at once, even if the event is pending. */
    public void destroy() {
        context.runQuietly("cuEventDestroy", () -> CudaH.cuEventDestroy_v2(handle));
    }
}
