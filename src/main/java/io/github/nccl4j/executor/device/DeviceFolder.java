package io.github.nccl4j.executor.device;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.algorithm.ReductionIdentity;
import io.github.nccl4j.bindings.abi.AbiH;
import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.call.ComposedStep;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.stream.CudaQueue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.stream.LongStream;

/** Launches the kernel of {@code fold.cuh}, whose constants and parameters it mirrors. For one thread at a time. */
final class DeviceFolder {
    private static final int THREADS = 128;
    private static final int FIRST_BOOLEAN_OP = 16;
    private static final int PARAMETERS = 7;

    /** Enough to fill a GPU's memory bus. Each then takes more packs. */
    private static final int MOST_BLOCKS = 1024;

    private final Context context;
    private final MemorySegment function;

    /** Eight bytes for each parameter. A narrower one is the low half, which comes first. */
    private final MemorySegment values;

    private final MemorySegment pointers;

    /** Loads the kernel, for which it waits up to the limit for the device to be idle. */
    DeviceFolder(Context context, Duration limit) {
        KernelRegistry.Kernel entry = KernelRegistry.folding(context.architecture());
        LoadedModules.loadWhenIdle(context, List.of(entry), "the hybrid mode's kernel", limit);
        Arena arena = Arena.ofAuto();
        this.context = context;
        this.function = LoadedModules.function(context, entry);
        this.values = arena.allocate(JAVA_LONG, PARAMETERS);
        long first = values.address();
        this.pointers = arena.allocateFrom(
                JAVA_LONG,
                LongStream.range(0, PARAMETERS).map(i -> first + i * Long.BYTES).toArray());
    }

    /** Enqueues the fold on a queue that has {@linkplain CudaQueue#begin begun} a piece of work. */
    void launch(ComposedStep.Fold fold, CudaQueue queue) {
        fold.scratch().useOn(queue);
        values.copyFrom(MemorySegment.ofArray(parameters(fold)));
        int blocks = Math.clamp(Math.ceilDiv(fold.strideBytes(), THREADS * AbiH.NCCL4J_PACK_BYTES()), 1, MOST_BLOCKS);
        context.run(
                "cuLaunchKernel",
                () -> CudaH.cuLaunchKernel(
                        function, blocks, 1, 1, THREADS, 1, 1, 0, queue.handle(), pointers, MemorySegment.NULL));
    }

    @SuppressWarnings("EnumOrdinal") // NativeCodesTest holds the order of types and reductions to abi.h
    private static long[] parameters(ComposedStep.Fold fold) {
        return new long[] {
            fold.scratch().address(),
            fold.strideBytes(),
            ReductionIdentity.of(fold.type(), fold.op()),
            fold.pieces(),
            fold.type().ordinal(),
            fold.op() instanceof BooleanOp op ? FIRST_BOOLEAN_OP + op.ordinal() : ((ReduceOp) fold.op()).ordinal(),
            fold.shape().ordinal()
        };
    }
}
