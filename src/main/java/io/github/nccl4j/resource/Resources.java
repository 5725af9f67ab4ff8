package io.github.nccl4j.resource;

import io.github.nccl4j.error.AllocationException;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;

/**
 * Makes the things that a libnccl communicator owns. Closing the communicator releases what is left of them, newest
 * first. Any thread may call.
 *
 * <p>A call that the loaded NCCL is too old for throws {@link UnavailableException}. A collective call waits for the
 * same call on every rank, so each rank needs a thread of its own.
 */
public interface Resources {
    /**
     * Allocates zeroed memory that suits registration and windows. libnccl rounds its size up, usually to 2 MiB. NCCL
     * 2.19.
     *
     * @throws AllocationException if it does not fit
     */
    Buffer allocate(DataType type, long count);

    /** Registers a buffer on this rank's GPU. If one rank passes a collective a registered buffer, all must. NCCL 2.19. */
    RegisteredBuffer register(Buffer buffer);

    /**
     * Makes a window. Collective, and all ranks must also close their windows in the same order. NCCL 2.27.
     *
     * @param buffer from {@link #allocate}, or a slice of one that starts at a multiple of 4,096 bytes
     * @throws UnavailableException if the ranks cannot share memory
     */
    Window registerWindow(Buffer buffer, Window.Flag... flags);

    /**
     * Makes a sum in which this rank's elements are first multiplied by its factor.
     *
     * @param factor rounded to a floating-point type; an integer type must hold it exactly
     */
    CustomReduction preMultipliedSum(DataType type, double factor);

    /**
     * Like {@link #preMultipliedSum(DataType, double)}, with the factor in a buffer of one element. Host memory is read
     * now. Memory on this rank's GPU is read by each collective as it runs.
     */
    CustomReduction preMultipliedSum(Buffer factor);

    /** Makes a device communicator. Collective, and all ranks must ask for the same. NCCL 2.28. */
    DeviceCommunicator createDeviceCommunicator(DeviceRequirements requirements);

    /** NCCL 2.29.7. */
    MemoryStatistics memoryStatistics();

    /** Closes all that was made here, newest first. The communicator stays open. */
    void closeAll();
}
