package io.github.nccl4j.libnccl.resource;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.libnccl.NcclComm;
import io.github.nccl4j.libnccl.ReductionHandle;
import io.github.nccl4j.libnccl.ResourceLifetime;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.Region;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.resource.CustomReduction;
import io.github.nccl4j.resource.DeviceCommunicator;
import io.github.nccl4j.resource.DeviceRequirements;
import io.github.nccl4j.resource.MemoryStatistics;
import io.github.nccl4j.resource.RegisteredBuffer;
import io.github.nccl4j.resource.Resources;
import io.github.nccl4j.resource.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** The resources of one communicator. Make one of these for each. */
public final class NcclResources implements Resources {
    private final NcclComm comm;
    private final SymmetricSpace space;

    public NcclResources(NcclComm comm) {
        this.comm = comm;
        this.space = new SymmetricSpace(comm);
    }

    @Override
    public Buffer allocate(DataType type, long count) {
        return NcclMemory.allocate(comm, type, count);
    }

    @Override
    public RegisteredBuffer register(Buffer buffer) {
        Region region = onDevice("register", buffer);
        Nccl.require("ncclCommRegister", NcclVersions.REGISTRATION);
        MemorySegment out = Arena.ofAuto().allocate(ADDRESS);
        ResourceLifetime owned = ResourceLifetime.make(
                comm,
                "the registration",
                region.allocation(),
                "ncclCommRegister",
                handle -> NcclH.ncclCommRegister(handle, region.pointer(), region.bytes(), out),
                handle -> out.get(ADDRESS, 0).address() == 0
                        ? NcclH.ncclSuccess()
                        : NcclH.ncclCommDeregister(handle, out.get(ADDRESS, 0)));
        return new NcclRegistration(owned, buffer, out.get(ADDRESS, 0).address());
    }

    @Override
    public Window registerWindow(Buffer buffer, Window.Flag... flags) {
        return NcclWindow.register(space, buffer, onDevice("registerWindow", buffer), flags);
    }

    @Override
    public CustomReduction preMultipliedSum(DataType type, double factor) {
        // The low bytes come first.
        return reduction(type, Arena.ofAuto().allocateFrom(JAVA_LONG, ScalarEncoding.bits(type, factor)), null);
    }

    @Override
    public CustomReduction preMultipliedSum(Buffer factor) {
        if (factor.count() != 1) {
            throw new IllegalArgumentException("a factor is one element, not " + factor + "; take a slice");
        }
        if (factor.kind() == MemoryKind.DEVICE) {
            Region region = onDevice("preMultipliedSum", factor);
            return reduction(factor.type(), region.pointer(), region.allocation());
        }
        MemorySegment copy = Arena.ofAuto().allocate(JAVA_LONG);
        factor.copyTo(copy.asSlice(0, factor.bytes()));
        return reduction(factor.type(), copy, null);
    }

    /** The factor is in {@code onDevice}, or on the host if that is null. */
    private CustomReduction reduction(DataType type, MemorySegment factor, @Nullable Allocation onDevice) {
        int typeCode = Nccl.typeCode(type);
        int residence = onDevice == null ? NcclH.ncclScalarHostImmediate() : NcclH.ncclScalarDevice();
        MemorySegment out = Arena.ofAuto().allocate(JAVA_INT);
        ResourceLifetime owned = ResourceLifetime.make(
                comm,
                "the pre-multiplied sum",
                onDevice,
                "ncclRedOpCreatePreMulSum",
                handle -> NcclH.ncclRedOpCreatePreMulSum(out, factor, typeCode, residence, handle),
                handle -> NcclH.ncclRedOpDestroy(out.get(JAVA_INT, 0), handle));
        return new NcclReduction(owned, type, out.get(JAVA_INT, 0));
    }

    @Override
    public DeviceCommunicator createDeviceCommunicator(DeviceRequirements requirements) {
        return NcclDeviceCommunicator.create(space, requirements);
    }

    @Override
    public MemoryStatistics memoryStatistics() {
        Nccl.require("ncclCommMemStats", NcclVersions.V2_29_7);
        return comm.query(
                "memoryStatistics",
                pointer -> new MemoryStatistics(
                        statistic(pointer, NcclH.ncclStatGpuMemTotal()),
                        statistic(pointer, NcclH.ncclStatGpuMemPersist()),
                        statistic(pointer, NcclH.ncclStatGpuMemSuspend()),
                        statistic(pointer, NcclH.ncclStatGpuMemSuspended()) != 0));
    }

    @Override
    public void closeAll() {
        comm.resources().forEach(ResourceLifetime::close);
    }

    private long statistic(MemorySegment pointer, int which) {
        return Nccl.get("ncclCommMemStats", comm.rank(), out -> NcclH.ncclCommMemStats(pointer, which, out));
    }

    private Region onDevice(String operation, Buffer buffer) {
        String where = operation + " on rank " + comm.rank() + ": ";
        if (!buffer.isOpen()) {
            throw new IllegalStateException(where + "the buffer of " + buffer + " is closed; allocate a new one");
        }
        Region region = Internals.region(buffer);
        if (!region.allocation().isOnDevice()
                || !comm.context().equals(region.allocation().context())
                || region.bytes() == 0) {
            throw new IllegalArgumentException(where + "the buffer must have at least one element and be on "
                    + comm.context() + ", but is " + buffer + "; take one from Resources.allocate");
        }
        return region;
    }

    private record NcclRegistration(ResourceLifetime owned, Buffer buffer, long address)
            implements ResourceHandle, RegisteredBuffer {
        @Override
        public long handle() {
            owned.requireOpen();
            return address;
        }

        @Override
        public String toString() {
            return owned.describe();
        }
    }

    private record NcclReduction(ResourceLifetime owned, DataType type, int code)
            implements ResourceHandle, CustomReduction, ReductionHandle {
        @Override
        public int handle() {
            owned.requireOpen();
            return code;
        }

        @Override
        public String toString() {
            return owned.describe();
        }
    }
}
