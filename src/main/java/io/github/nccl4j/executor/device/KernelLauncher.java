package io.github.nccl4j.executor.device;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.abi.Nccl4jControl;
import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Cuda;
import io.github.nccl4j.stream.CudaQueue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * One kernel argument that starts with a {@code Nccl4jControl}, and its launch. The driver copies the argument during the
 * launch, so it is filled again for each.
 */
final class KernelLauncher {
    // cuda.h defines these three as casts.
    private static final long PARAM_END = 0;
    private static final long PARAM_BUFFER_POINTER = 1;
    private static final long PARAM_BUFFER_SIZE = 2;

    private final Context context;
    final MemorySegment argument;
    private final MemorySegment size;
    private final MemorySegment extra;

    KernelLauncher(RankState rank, long bytes) {
        Arena arena = Arena.ofAuto();
        context = rank.context();
        argument = arena.allocate(bytes, Long.BYTES);
        Nccl4jControl.status(argument, rank.status());
        Nccl4jControl.faultClaim(argument, rank.faultClaim());
        Nccl4jControl.endedBlocks(argument, rank.endedBlocks());
        Nccl4jControl.timeoutNanos(argument, rank.timeoutNanos());
        // Passing a buffer and its size, not a list of parameters, lets a launch leave out the unused items.
        size = arena.allocate(JAVA_LONG);
        extra = arena.allocateFrom(
                JAVA_LONG, PARAM_BUFFER_POINTER, argument.address(), PARAM_BUFFER_SIZE, size.address(), PARAM_END);
    }

    /** Launches with the argument's first {@code bytes}, as part of the piece of work that the queue has begun. */
    void launch(MemorySegment function, int blocks, int threads, long bytes, long stamps, CudaQueue queue) {
        Nccl4jControl.endWord(argument, queue.endWord());
        Nccl4jControl.endTicket(argument, queue.nextTicket());
        Nccl4jControl.stamps(argument, stamps);
        size.set(JAVA_LONG, 0, bytes);
        try (var _ = context.enter()) {
            Cuda.check(
                    CudaH.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, queue.handle(), NULL, extra),
                    "cuLaunchKernel");
        }
    }
}
