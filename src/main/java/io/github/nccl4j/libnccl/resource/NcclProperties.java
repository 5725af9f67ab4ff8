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
public record NcclProperties(
        long pointer,
        int version,
        int rank,
        int size,
        int cudaDevice,
        OptionalInt nvmlDevice,
        Optional<Boolean> deviceApiSupported,
        Optional<Boolean> multimemSupported,
        Optional<GinType> ginType,
        OptionalInt lsaTeams,
        Optional<Boolean> hostRmaSupported,
        Optional<GinType> railedGinType,
        OptionalLong commHash,
        OptionalInt ginMinStride,
        Optional<GinConnection> ginConnection,
        Optional<Set<GinType>> availableGinTypes,
        OptionalLong deviceCommunicatorBytes,
        Optional<Boolean> cftSupported,
        Optional<Boolean> cftMulticastSupported,
        Optional<Boolean> cftCountedSupported)
        implements CommProperties {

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
            return read(pointer.address(), version, struct);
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

    static NcclProperties read(long pointer, int version, MemorySegment struct) {
        boolean since2_29 = version >= NcclVersions.VERSIONED;
        boolean since2_29_7 = version >= NcclVersions.V2_29_7;
        boolean since2_31 = version >= NcclVersions.V2_31;
        boolean sinceCft = version >= NcclVersions.CFT;
        // At first the enum was one byte wide, and so followed the two flags with no padding.
        int ginType = since2_29_7
                ? ncclCommProperties.ginType(struct)
                : struct.get(JAVA_BYTE, ncclCommProperties.multimemSupport$offset() + 1);
        return new NcclProperties(
                pointer,
                version,
                ncclCommProperties.rank(struct),
                ncclCommProperties.nRanks(struct),
                ncclCommProperties.cudaDev(struct),
                since2_29 ? OptionalInt.of(ncclCommProperties.nvmlDev(struct)) : OptionalInt.empty(),
                when(since2_29, ncclCommProperties.deviceApiSupport(struct)),
                when(since2_29, ncclCommProperties.multimemSupport(struct)),
                when(since2_29, DeviceStructs.ginType(ginType)),
                since2_29_7 ? OptionalInt.of(ncclCommProperties.nLsaTeams(struct)) : OptionalInt.empty(),
                when(since2_29_7, ncclCommProperties.hostRmaSupport(struct)),
                when(since2_29_7, DeviceStructs.ginType(ncclCommProperties.railedGinType(struct))),
                since2_31 ? OptionalLong.of(ncclCommProperties.commHash(struct)) : OptionalLong.empty(),
                since2_31 ? OptionalInt.of(ncclCommProperties.ginMinStride(struct)) : OptionalInt.empty(),
                when(since2_31, DeviceStructs.ginConnection(ncclCommProperties.ginConnectionType(struct))),
                when(since2_31, ginTypes(ncclCommProperties.ginSupport(struct))),
                since2_31
                        ? OptionalLong.of(ncclCommProperties.devCommRuntimeVersionSize(struct))
                        : OptionalLong.empty(),
                when(sinceCft, ncclCommProperties.cftSupport(struct)),
                when(sinceCft, ncclCommProperties.cftMulticastSupport(struct)),
                when(sinceCft, ncclCommProperties.cftCountedSupport(struct)));
    }

    private static Set<GinType> ginTypes(MemorySegment flags) {
        Set<GinType> types = EnumSet.noneOf(GinType.class);
        for (int code = 1; code < flags.byteSize(); code++) {
            if (flags.get(JAVA_BYTE, code) != 0) {
                types.add(DeviceStructs.ginType(code));
            }
        }
        return Collections.unmodifiableSet(types);
    }

    private static <T> Optional<T> when(boolean present, T value) {
        return present ? Optional.of(value) : Optional.empty();
    }

    @Override
    public String toString() {
        return "the properties of rank " + rank() + " of " + size() + " on NCCL " + Nccl.versionText(version);
    }
}
