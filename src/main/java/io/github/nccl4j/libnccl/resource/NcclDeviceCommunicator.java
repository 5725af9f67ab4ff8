package io.github.nccl4j.libnccl.resource;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.KernelValue;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.libnccl.NcclComm;
import io.github.nccl4j.libnccl.ResourceLifetime;
import io.github.nccl4j.resource.CommProperties;
import io.github.nccl4j.resource.DeviceCommunicator;
import io.github.nccl4j.resource.DeviceRequirements;
import io.github.nccl4j.resource.Requirement;
import io.github.nccl4j.sync.Shared;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.IntStream;

/** An {@code ncclDevComm}. It is a struct in host memory, which each launch copies. */
record NcclDeviceCommunicator(ResourceLifetime owned, DeviceAbi abi, MemorySegment struct, List<Handle> parts)
        implements ResourceHandle, DeviceCommunicator, KernelValue {

    static DeviceCommunicator create(SymmetricSpace space, DeviceRequirements requirements) {
        Nccl.require("ncclDevCommCreate", NcclVersions.DEVICE_API);
        NcclComm comm = space.comm;
        DeviceAbi abi = DeviceAbi.agree(Internals.values(requirements).compiledFor(), Nccl.version());
        Arena arena = Arena.ofAuto();
        RequirementsStruct settings = new RequirementsStruct(arena, requirements, abi);
        List<Requirement> added = Internals.values(requirements).added();
        CommProperties properties = NcclProperties.of(comm);
        RequirementChecks.check(Internals.values(requirements).settings(), added, properties, new NcclTeams(comm));
        RequirementLists lists =
                comm.query("createDeviceCommunicator", pointer -> new RequirementLists(arena, pointer, added, abi));
        MemorySegment request = settings.with(lists);
        long bytes = abi.knownBytes()
                .orElseGet(() -> properties.deviceCommunicatorBytes().orElseThrow());
        // A library that serves an older layout may still clear the whole of its own.
        MemorySegment struct = arena.allocate(bytes + DeviceStructs.ROOM_BYTES, 16);
        space.settle();
        ResourceLifetime owned = ResourceLifetime.make(
                comm,
                "the device communicator",
                null,
                "ncclDevCommCreate",
                pointer -> NcclH.ncclDevCommCreate(pointer, request, struct),
                pointer -> NcclH.ncclDevCommDestroy(pointer, struct));
        space.add(owned);
        List<Handle> parts = IntStream.range(0, added.size())
                .<Handle>mapToObj(i -> new RequirementHandle(
                        owned, added.get(i), lists.handles.get(i).asReadOnly()))
                .toList();
        return new NcclDeviceCommunicator(owned, abi, struct.asSlice(0, bytes).asReadOnly(), parts);
    }

    /** Returns the {@code ncclMultimemHandle}, or throws if the handle is not one of this communicator's. */
    static MemorySegment multimemOf(Handle handle, NcclComm comm) {
        if (handle instanceof RequirementHandle part
                && part.requirement instanceof Requirement.Multimem
                && part.owned.comm().equals(comm)) {
            return part.bits();
        }
        throw new IllegalArgumentException(handle + " is not for multimem on the window's communicator; add a"
                + " Requirement.Multimem to a device communicator of it, and pass that handle");
    }

    @Override
    public List<Handle> handles() {
        owned.requireOpen();
        return parts;
    }

    @Override
    public MemorySegment bits() {
        owned.requireOpen();
        return struct;
    }

    @Override
    public List<Shared> usedOn(Context context) {
        return owned.keptBy(context);
    }

    @Override
    public String toString() {
        return owned.describe();
    }

    @Override
    public String adviceOnMismatch() {
        return "take an ncclDevComm by value there, and compile the kernel with the headers of NCCL "
                + Nccl.versionText(abi.version()) + " or name its version in compiledFor";
    }

    private record RequirementHandle(ResourceLifetime owned, Requirement requirement, MemorySegment struct)
            implements Handle, KernelValue {
        @Override
        public MemorySegment bits() {
            owned.requireOpen();
            return struct;
        }

        @Override
        public List<Shared> usedOn(Context context) {
            return owned.keptBy(context);
        }

        @Override
        public String toString() {
            return "the handle of " + requirement;
        }
    }
}
