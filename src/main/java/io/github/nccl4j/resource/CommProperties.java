package io.github.nccl4j.resource;

import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;

/**
 * An immutable copy of a communicator's {@code ncclCommProperties}. A field is empty if the loaded NCCL is older than
 * the version named with it.
 */
public interface CommProperties {
    /** Returns the {@code ncclComm_t}, for other native code. It is valid until the communicator fails or is closed. */
    long pointer();

    int rank();

    int size();

    /** Returns the GPU's CUDA ordinal. */
    int cudaDevice();

    /** Returns the GPU's index in NVML and nvidia-smi. NCCL 2.29. */
    OptionalInt nvmlDevice();

    /** Returns whether windows and device communicators can be made. NCCL 2.29. */
    Optional<Boolean> deviceApiSupported();

    /** NCCL 2.29. */
    Optional<Boolean> multimemSupported();

    /** Returns the back end that connects all ranks. NCCL 2.29. */
    Optional<GinType> ginType();

    /** Returns the number of LSA teams. NCCL 2.29.7. */
    OptionalInt lsaTeams();

    /** Returns whether put, signal and wait work. NCCL 2.29.7. */
    Optional<Boolean> hostRmaSupported();

    /** Returns the back end that connects the ranks of a rail. NCCL 2.29.7. */
    Optional<GinType> railedGinType();

    /** Returns the communicator's identity, which is the same on all of its ranks. NCCL 2.31. */
    OptionalLong commHash();

    /** NCCL 2.31. */
    OptionalInt ginMinStride();

    /** NCCL 2.31. */
    Optional<GinConnection> ginConnection();

    /** NCCL 2.31. */
    Optional<Set<GinType>> availableGinTypes();

    /** Returns the size of the loaded library's {@code ncclDevComm}. NCCL 2.31. */
    OptionalLong deviceCommunicatorBytes();

    /** NCCL 2.32. */
    Optional<Boolean> cftSupported();

    /** NCCL 2.32. */
    Optional<Boolean> cftMulticastSupported();

    /** NCCL 2.32. */
    Optional<Boolean> cftCountedSupported();
}
