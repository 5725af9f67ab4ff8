package io.github.nccl4j.libnccl.resource;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.KernelValue;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.libnccl.NcclComm;
import io.github.nccl4j.libnccl.ResourceLifetime;
import io.github.nccl4j.libnccl.WindowHandle;
import io.github.nccl4j.memory.Region;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.resource.DeviceCommunicator;
import io.github.nccl4j.resource.Team;
import io.github.nccl4j.resource.Window;
import io.github.nccl4j.sync.Shared;
import io.github.nccl4j.text.Text;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.ToIntBiFunction;

/** An {@code ncclWindow_t}. */
record NcclWindow(ResourceLifetime owned, NcclComm comm, Buffer buffer, MemorySegment bits, MemorySegment pointer)
        implements ResourceHandle, Window, WindowHandle, KernelValue {

    static Window register(SymmetricSpace space, Buffer buffer, Region region, Flag... flags) {
        Nccl.require("ncclCommWindowRegister", NcclVersions.WINDOWS);
        int mask = mask(flags);
        Context context = space.comm.context();
        requireShareable(context, buffer, region);
        MemorySegment slot = Arena.ofAuto().allocate(ADDRESS);
        space.settle();
        ResourceLifetime owned = ResourceLifetime.make(
                space.comm,
                "the window",
                region.allocation(),
                "ncclCommWindowRegister",
                comm -> NcclH.ncclCommWindowRegister(comm, region.pointer(), region.bytes(), slot, mask),
                comm -> NcclH.ncclCommWindowDeregister(comm, slot.get(ADDRESS, 0)));
        space.add(owned);
        long address = slot.get(JAVA_LONG, 0);
        // Where it cannot make a window libnccl succeeds, with null or, in 2.28, a plain registration's host pointer.
        if (address == 0 || (Nccl.version() / 100 == NcclVersions.DEVICE_API / 100 && !isOnDevice(context, address))) {
            owned.close();
            throw new UnavailableException("libnccl cannot make windows on this communicator. They need peer access"
                    + " between the GPUs of a node, GIN between nodes, and NCCL_WIN_ENABLE and NCCL_CUMEM_ENABLE not"
                    + " set to 0; register a plain buffer instead");
        }
        space.comm.noteWindow();
        return new NcclWindow(owned, space.comm, buffer, slot, MemorySegment.ofAddress(address));
    }

    private static int mask(Flag... flags) {
        int mask = NcclH.NCCL_WIN_DEFAULT();
        for (Flag flag : flags) {
            mask |= switch (flag) {
                case COLLECTIVE_SYMMETRIC -> NcclH.NCCL_WIN_COLL_SYMMETRIC();
                case STRICT_ORDERING -> since(flag, NcclVersions.V2_29_7, NcclH.NCCL_WIN_STRICT_ORDERING());
                case GIN_ONLY -> since(flag, NcclVersions.CFT, NcclH.NCCL_WIN_GIN_ONLY());
                case CFT_COUNTED -> since(flag, NcclVersions.CFT, NcclH.NCCL_WIN_CFT_COUNTED());
            };
        }
        return mask;
    }

    private static int since(Flag flag, int version, int bit) {
        Nccl.requireVersion("the window flag " + flag, version);
        return bit;
    }

    /** libnccl finds these faults too, but late, and leaves the communicator in an error state. */
    private static void requireShareable(Context context, Buffer buffer, Region region) {
        if (region.address() % NcclH.NCCL_WIN_REQUIRED_ALIGNMENT() != 0) {
            throw new IllegalArgumentException("a window must start at a multiple of 4,096 bytes, but " + buffer
                    + " start " + Text.number(region.address() % NcclH.NCCL_WIN_REQUIRED_ALIGNMENT())
                    + " past one; use Resources.allocate, and slice it at such a multiple");
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = arena.allocate(JAVA_LONG);
            if (context.call(() -> CudaH.cuMemRetainAllocationHandle(out, region.pointer())) != CudaH.CUDA_SUCCESS()) {
                throw new IllegalArgumentException("peers cannot map " + buffer + ", so they cannot be a window; take"
                        + " the buffer from Resources.allocate, with NCCL_CUMEM_ENABLE not set to 0");
            }
            context.runQuietly("cuMemRelease", () -> CudaH.cuMemRelease(out.get(JAVA_LONG, 0)));
        }
    }

    private static boolean isOnDevice(Context context, long address) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment type = arena.allocate(JAVA_LONG);
            int result = context.call(
                    () -> CudaH.cuPointerGetAttribute(type, CudaH.CU_POINTER_ATTRIBUTE_MEMORY_TYPE(), address));
            return result == CudaH.CUDA_SUCCESS() && type.get(JAVA_INT, 0) == CudaH.CU_MEMORYTYPE_DEVICE();
        }
    }

    @Override
    public long handle() {
        owned.requireOpen();
        return pointer.address();
    }

    @Override
    public long bytes() {
        return buffer.bytes();
    }

    @Override
    public long localAddress() {
        return address("ncclWinGetUserPtr", 0, (handle, out) -> NcclH.ncclWinGetUserPtr(handle, pointer, out))
                .orElseThrow();
    }

    @Override
    public long lsaAddress(int lsaRank, long offset) {
        NcclTeams.requireRank(lsaRank, new NcclTeams(comm).lsa().size(), "the LSA team");
        return address(
                        "ncclGetLsaDevicePointer",
                        offset,
                        (handle, out) -> NcclH.ncclGetLsaDevicePointer(pointer, offset, lsaRank, out))
                .orElseThrow();
    }

    @Override
    public OptionalLong peerAddress(int rank, long offset) {
        NcclTeams.requireRank(rank, comm.size(), "the communicator");
        return address(
                "ncclGetPeerDevicePointer",
                offset,
                (handle, out) -> NcclH.ncclGetPeerDevicePointer(pointer, offset, rank, out));
    }

    @Override
    public OptionalLong multimemAddress(long offset) {
        return address(
                "ncclGetLsaMultimemDevicePointer",
                offset,
                (handle, out) -> NcclH.ncclGetLsaMultimemDevicePointer(pointer, offset, out));
    }

    @Override
    public OptionalLong multimemAddress(DeviceCommunicator.Handle multimem, long offset) {
        MemorySegment team = NcclDeviceCommunicator.multimemOf(multimem, comm);
        return address(
                "ncclGetMultimemDevicePointer",
                offset,
                (handle, out) -> NcclH.ncclGetMultimemDevicePointer(pointer, offset, team, out));
    }

    @Override
    public Endpoint peerEndpoint(int rank, long offset) {
        NcclTeams.requireRank(rank, comm.size(), "the communicator");
        return endpoint(
                "ncclGetPeerDeviceLeInfo",
                offset,
                (id, at) -> NcclH.ncclGetPeerDeviceLeInfo(pointer, offset, rank, id, at));
    }

    @Override
    public Endpoint cftEndpoint(Team team, int rank, long offset) {
        NcclTeams.requireWithin(team, new NcclTeams(comm).world(), "the communicator");
        NcclTeams.requireRank(rank, team.size(), "the team");
        MemorySegment struct = DeviceStructs.team(Arena.ofAuto(), team);
        return endpoint(
                "ncclGetCftDeviceLeInfo",
                offset,
                (id, at) -> NcclH.ncclGetCftDeviceLeInfo(pointer, offset, rank, struct, id, at));
    }

    @Override
    public Endpoint multimemEndpoint(long offset) {
        return endpoint(
                "ncclGetMultimemDeviceLeInfo",
                offset,
                (id, at) -> NcclH.ncclGetMultimemDeviceLeInfo(pointer, offset, id, at));
    }

    /** The call gets the {@code ncclComm_t} and the place for the address. */
    private OptionalLong address(String function, long offset, ToIntBiFunction<MemorySegment, MemorySegment> call) {
        Nccl.require(function, NcclVersions.VERSIONED);
        long address = ask(function, offset, call).get(JAVA_LONG, 0);
        return address == 0 ? OptionalLong.empty() : OptionalLong.of(address);
    }

    /** The call gets the places for the id and the offset. */
    private Endpoint endpoint(String function, long offset, ToIntBiFunction<MemorySegment, MemorySegment> call) {
        Nccl.require(function, NcclVersions.CFT);
        if (!NcclProperties.of(comm).cftSupported().equals(Optional.of(true))) {
            throw new UnavailableException(function + " needs CFT, which this communicator's GPUs or driver lack; use"
                    + " the window's addresses instead");
        }
        MemorySegment both = ask(function, offset, (handle, out) -> call.applyAsInt(out, out.asSlice(Long.BYTES)));
        return new Endpoint(both.get(JAVA_INT, 0), both.get(JAVA_LONG, Long.BYTES));
    }

    private MemorySegment ask(String function, long offset, ToIntBiFunction<MemorySegment, MemorySegment> call) {
        if (offset < 0 || offset >= bytes()) {
            throw new IndexOutOfBoundsException("the offset " + Text.number(offset) + " does not lie within the "
                    + Text.number(bytes()) + " bytes of " + this);
        }
        MemorySegment out = Arena.ofAuto().allocate(JAVA_LONG, 2);
        comm.call(function, handle -> {
            // Nothing is released during a call, so a window that is open now lasts through it.
            owned.requireOpen();
            return call.applyAsInt(handle, out);
        });
        return out;
    }

    @Override
    public PtxKind kind() {
        return PtxKind.INTEGER;
    }

    @Override
    public List<Shared> usedOn(Context context) {
        Nccl.requireVersion("a window as a kernel's argument", NcclVersions.DEVICE_API);
        return owned.keptBy(context);
    }

    @Override
    public String toString() {
        return owned.describe();
    }
}
