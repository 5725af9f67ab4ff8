package io.github.nccl4j.libnccl.resource;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.bindings.nccl.ncclCommProperties;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.libnccl.NcclComm;
import io.github.nccl4j.resource.CommProperties;
import io.github.nccl4j.resource.GinConnection;
import io.github.nccl4j.resource.GinType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;

/** An {@code ncclCommProperties}, read as the version that filled it lays it out. */
public final class NcclProperties implements CommProperties {
    private final long pointer;
    private final int version;
    private final MemorySegment struct;

    NcclProperties(long pointer, int version, MemorySegment struct) {
        this.pointer = pointer;
        this.version = version;
        this.struct = struct;
    }

    public static CommProperties of(NcclComm comm) {
        int version = Nccl.version();
        MemorySegment struct = blank(version);
        return comm.query("properties", pointer -> {
            if (version >= NcclVersions.VERSIONED) {
                Nccl.check(NcclH.ncclCommQueryProperties(pointer, struct), "ncclCommQueryProperties", comm.rank());
            } else {
                ncclCommProperties.rank(struct, comm.rank());
                ncclCommProperties.nRanks(struct, comm.size());
                ncclCommProperties.cudaDev(struct, comm.context().ordinal());
            }
            return new NcclProperties(pointer.address(), version, struct);
        });
    }

    /** Returns the struct to pass. libnccl refuses a version newer than itself, and fills what the version has. */
    static MemorySegment blank(int version) {
        long bytes = ncclCommProperties.sizeof();
        if (version < NcclVersions.V2_29_7) {
            bytes = ncclCommProperties.nLsaTeams$offset();
        } else if (version < NcclVersions.V2_31) {
            bytes = ncclCommProperties.commHash$offset();
        } else if (version < NcclVersions.CFT) {
            bytes = ncclCommProperties.cftSupport$offset();
        }
        MemorySegment struct = DeviceStructs.room(Arena.ofAuto());
        DeviceStructs.stamp(struct, bytes, Math.min(version, NcclH.NCCL_VERSION_CODE()));
        return struct;
    }

    @Override
    public long pointer() {
        return pointer;
    }

    @Override
    public int rank() {
        return ncclCommProperties.rank(struct);
    }

    @Override
    public int size() {
        return ncclCommProperties.nRanks(struct);
    }

    @Override
    public int cudaDevice() {
        return ncclCommProperties.cudaDev(struct);
    }

    @Override
    public OptionalInt nvmlDevice() {
        return intSince(NcclVersions.VERSIONED, ncclCommProperties.nvmlDev(struct));
    }

    @Override
    public Optional<Boolean> deviceApiSupported() {
        return since(NcclVersions.VERSIONED, ncclCommProperties.deviceApiSupport(struct));
    }

    @Override
    public Optional<Boolean> multimemSupported() {
        return since(NcclVersions.VERSIONED, ncclCommProperties.multimemSupport(struct));
    }

    @Override
    public Optional<GinType> ginType() {
        // At first the enum was one byte wide, and so followed the two flags with no padding.
        int code = version < NcclVersions.V2_29_7
                ? struct.get(JAVA_BYTE, ncclCommProperties.multimemSupport$offset() + 1)
                : ncclCommProperties.ginType(struct);
        return since(NcclVersions.VERSIONED, DeviceStructs.ginType(code));
    }

    @Override
    public OptionalInt lsaTeams() {
        return intSince(NcclVersions.V2_29_7, ncclCommProperties.nLsaTeams(struct));
    }

    @Override
    public Optional<Boolean> hostRmaSupported() {
        return since(NcclVersions.V2_29_7, ncclCommProperties.hostRmaSupport(struct));
    }

    @Override
    public Optional<GinType> railedGinType() {
        return since(NcclVersions.V2_29_7, DeviceStructs.ginType(ncclCommProperties.railedGinType(struct)));
    }

    @Override
    public OptionalLong commHash() {
        return longSince(NcclVersions.V2_31, ncclCommProperties.commHash(struct));
    }

    @Override
    public OptionalInt ginMinStride() {
        return intSince(NcclVersions.V2_31, ncclCommProperties.ginMinStride(struct));
    }

    @Override
    public Optional<GinConnection> ginConnection() {
        return since(NcclVersions.V2_31, DeviceStructs.ginConnection(ncclCommProperties.ginConnectionType(struct)));
    }

    @Override
    public Optional<Set<GinType>> availableGinTypes() {
        MemorySegment flags = ncclCommProperties.ginSupport(struct);
        Set<GinType> types = EnumSet.noneOf(GinType.class);
        for (int code = 1; code < flags.byteSize(); code++) {
            if (flags.get(JAVA_BYTE, code) != 0) {
                types.add(DeviceStructs.ginType(code));
            }
        }
        return since(NcclVersions.V2_31, Collections.unmodifiableSet(types));
    }

    @Override
    public OptionalLong deviceCommunicatorBytes() {
        return longSince(NcclVersions.V2_31, ncclCommProperties.devCommRuntimeVersionSize(struct));
    }

    @Override
    public Optional<Boolean> cftSupported() {
        return since(NcclVersions.CFT, ncclCommProperties.cftSupport(struct));
    }

    @Override
    public Optional<Boolean> cftMulticastSupported() {
        return since(NcclVersions.CFT, ncclCommProperties.cftMulticastSupport(struct));
    }

    @Override
    public Optional<Boolean> cftCountedSupported() {
        return since(NcclVersions.CFT, ncclCommProperties.cftCountedSupport(struct));
    }

    private <T> Optional<T> since(int first, T value) {
        return version >= first ? Optional.of(value) : Optional.empty();
    }

    private OptionalInt intSince(int first, int value) {
        return version >= first ? OptionalInt.of(value) : OptionalInt.empty();
    }

    private OptionalLong longSince(int first, long value) {
        return version >= first ? OptionalLong.of(value) : OptionalLong.empty();
    }

    @Override
    public String toString() {
        return "the properties of rank " + rank() + " of " + size() + " on NCCL " + Nccl.versionText(version);
    }
}
