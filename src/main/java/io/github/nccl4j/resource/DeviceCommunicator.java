package io.github.nccl4j.resource;

import io.github.nccl4j.cuda.Argument;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** What a kernel needs to use NCCL's device API. As a kernel's argument it is an {@code ncclDevComm}, by value. */
public interface DeviceCommunicator extends CommResource, Argument {
    /** What one {@link Requirement} was given. It is a kernel's argument too, and ends with its device communicator. */
    interface Handle extends Argument {
        Requirement requirement();

        /** Returns the C value, read-only and in host memory, to put in a struct of your own. */
        MemorySegment bits();
    }

    /** Returns a handle for each of the {@linkplain DeviceRequirements.Builder#add added} requirements, in their order. */
    List<Handle> handles();

    /** Returns the {@code ncclDevComm}, read-only and in host memory, to put in a struct of your own. */
    MemorySegment bits();
}
