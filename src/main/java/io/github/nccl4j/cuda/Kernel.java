package io.github.nccl4j.cuda;

import static java.lang.foreign.ValueLayout.ADDRESS;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Cuda;
import io.github.nccl4j.driver.KernelValue;
import io.github.nccl4j.driver.PtxModule;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.text.Text;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** One kernel of a {@link Module}. It ends with the module. Any thread may call. */
public final class Kernel {
    private final Context context;
    private final PtxModule module;
    private final Signature signature;
    private final MemorySegment function;
    private final int maxThreads;
    private final int maxSharedBytes;

    Kernel(Context context, PtxModule module, Signature signature) {
        this.context = context;
        this.module = module;
        this.signature = signature;
        this.function = module.function(signature.name());
        this.maxThreads = attribute(CudaH.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK());
        this.maxSharedBytes = context.attribute(CudaH.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN())
                - attribute(CudaH.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES());
        // Without this a launch gets 48 KiB at most. It is only a ceiling: a launch takes what it asks for.
        context.run(
                "cuFuncSetAttribute",
                () -> CudaH.cuFuncSetAttribute(
                        function, CudaH.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES(), maxSharedBytes));
    }

    public String name() {
        return signature.name();
    }

    /**
     * Enqueues the kernel. The module and the arguments may be closed at once: they last until the kernel has run, and
     * in a capture as long as the graph.
     *
     * @throws IllegalArgumentException if the arguments differ from the parameters in number, size or kind, or the grid
     *     is too large for this kernel; nothing is enqueued
     */
    public void launch(Stream stream, Grid grid, Argument... arguments) {
        if (!(stream.queue instanceof CudaQueue queue) || !queue.context().equals(context)) {
            throw new IllegalArgumentException(
                    this + " cannot be launched on " + stream + "; use a stream of " + context);
        }
        requireFits(grid);
        List<KernelValue> values = signature.match(arguments);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment pointers = arena.allocate(ADDRESS, values.size());
            for (int i = 0; i < values.size(); i++) {
                MemorySegment bits = values.get(i).bits();
                pointers.setAtIndex(
                        ADDRESS, i, arena.allocate(bits.byteSize(), 16).copyFrom(bits));
            }
            try (var _ = queue.begin()) {
                // Nothing is freed between begin and end, so what is open now outlasts the kernel.
                module.requireOpen();
                queue.uses(module);
                values.forEach(value -> value.usedOn(context).forEach(queue::uses));
                enqueue(queue, grid, values.isEmpty() ? MemorySegment.NULL : pointers);
            }
        }
    }

    private void enqueue(CudaQueue queue, Grid grid, MemorySegment parameters) {
        Grid.Extent blocks = grid.blocks();
        Grid.Extent threads = grid.threads();
        int result;
        try (var _ = context.enter()) {
            result = CudaH.cuLaunchKernel(
                    function,
                    blocks.x(),
                    blocks.y(),
                    blocks.z(),
                    threads.x(),
                    threads.y(),
                    threads.z(),
                    grid.sharedBytes(),
                    queue.handle(),
                    parameters,
                    MemorySegment.NULL);
        }
        if (result != CudaH.CUDA_SUCCESS()) {
            Cuda.check(result, "launching " + this + " with " + grid);
        }
    }

    private void requireFits(Grid grid) {
        Grid.Extent threads = grid.threads();
        if (threads.x() * threads.y() * threads.z() > maxThreads) {
            throw new IllegalArgumentException(this + " runs at most " + Text.number(maxThreads)
                    + " threads in a block, not " + threads + "; use smaller blocks");
        }
        if (grid.sharedBytes() > maxSharedBytes) {
            throw new IllegalArgumentException(this + " can have at most " + Text.number(maxSharedBytes)
                    + " bytes of dynamic shared memory, not " + Text.number(grid.sharedBytes()));
        }
    }

    private int attribute(int attribute) {
        return (int) context.get("cuFuncGetAttribute", out -> CudaH.cuFuncGetAttribute(out, attribute, function));
    }

    @Override
    public String toString() {
        return "the kernel " + name() + " on " + context;
    }
}
