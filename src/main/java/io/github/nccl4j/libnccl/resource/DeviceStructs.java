package io.github.nccl4j.libnccl.resource;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.bindings.nccl.ncclDevCommRequirements;
import io.github.nccl4j.bindings.nccl.ncclTeam;
import io.github.nccl4j.resource.GinConnection;
import io.github.nccl4j.resource.GinType;
import io.github.nccl4j.resource.Team;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.stream.Stream;

/** The pieces that the device API's structs share. */
final class DeviceStructs {
    /** The size of size, magic and version. */
    static final long STAMP_BYTES = 16;

    /** Some calls read or write the whole of their own version's struct, which may be larger than any known here. */
    static final long ROOM_BYTES = 4096;

    private DeviceStructs() {}

    /** Returns zeroed room for a struct of any version. */
    static MemorySegment room(SegmentAllocator allocator) {
        return allocator.allocate(ROOM_BYTES, 16);
    }

    /** Every versioned struct starts alike. */
    static void stamp(MemorySegment struct, long bytes, int version) {
        ncclDevCommRequirements.size(struct, bytes);
        ncclDevCommRequirements.magic(struct, NcclH.NCCL_API_MAGIC());
        ncclDevCommRequirements.version(struct, version);
    }

    static MemorySegment team(SegmentAllocator allocator, Team team) {
        MemorySegment struct = ncclTeam.allocate(allocator);
        ncclTeam.nRanks(struct, team.size());
        ncclTeam.rank(struct, team.rank());
        ncclTeam.stride(struct, team.stride());
        return struct;
    }

    static int code(GinType type) {
        return switch (type) {
            case NONE -> NcclH.NCCL_GIN_TYPE_NONE();
            case PROXY -> NcclH.NCCL_GIN_TYPE_PROXY();
            case GDAKI -> NcclH.NCCL_GIN_TYPE_GDAKI();
            case GPI -> NcclH.NCCL_GIN_TYPE_GPI();
            case EFA_GDA -> NcclH.NCCL_GIN_TYPE_EFA_GDA();
            case UNKNOWN -> -1;
        };
    }

    static int code(GinConnection connection) {
        return switch (connection) {
            case NONE -> NcclH.NCCL_GIN_CONNECTION_NONE();
            case FULL -> NcclH.NCCL_GIN_CONNECTION_FULL();
            case RAIL -> NcclH.NCCL_GIN_CONNECTION_RAIL();
            case CUSTOM_STRIDE -> NcclH.NCCL_GIN_CONNECTION_CUSTOM_STRIDE();
            case UNKNOWN -> -1;
        };
    }

    static GinType ginType(int code) {
        return Stream.of(GinType.values())
                .filter(type -> code(type) == code)
                .findFirst()
                .orElse(GinType.UNKNOWN);
    }

    static GinConnection ginConnection(int code) {
        return Stream.of(GinConnection.values())
                .filter(each -> code(each) == code)
                .findFirst()
                .orElse(GinConnection.UNKNOWN);
    }
}
