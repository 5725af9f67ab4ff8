package io.github.nccl4j.libnccl.resource;

import static java.lang.foreign.MemoryLayout.PathElement.groupElement;
import static java.lang.foreign.ValueLayout.JAVA_BOOLEAN;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.util.Map.entry;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.bindings.nccl.ncclDevCommRequirements;
import io.github.nccl4j.resource.DeviceRequirements;
import io.github.nccl4j.resource.GinConnection;
import io.github.nccl4j.resource.GinType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.Objects;

/**
 * An {@code ncclDevCommRequirements}, laid out for one version. From 2.29 on fields are only appended. 2.28 has no stamp
 * in front, and its first release has just two settings.
 */
final class RequirementsStruct {

    private static final Map<String, Integer> FIELDS_SINCE = Map.ofEntries(
            entry("lsaMultimem", NcclVersions.DEVICE_API),
            entry("lsaBarrierCount", NcclVersions.DEVICE_API),
            entry("barrierCount", NcclVersions.GIN),
            entry("railGinBarrierCount", NcclVersions.GIN),
            entry("ginForceEnable", NcclVersions.GIN),
            entry("ginContextCount", NcclVersions.GIN),
            entry("ginSignalCount", NcclVersions.GIN),
            entry("ginCounterCount", NcclVersions.GIN),
            entry("ginConnectionType", NcclVersions.V2_29_7),
            entry("ginExclusiveContexts", NcclVersions.V2_29_7),
            entry("ginQueueDepth", NcclVersions.V2_29_7),
            entry("ginTrafficClass", NcclVersions.V2_30),
            entry("worldGinBarrierCount", NcclVersions.V2_30),
            entry("ginStrongSignalsRequired", NcclVersions.V2_30_7),
            entry("ginVaSignalsRequired", NcclVersions.V2_30_7),
            entry("ginCustomStride", NcclVersions.V2_31),
            entry("ginType", NcclVersions.V2_31),
            entry("useRuntimeVersion", NcclVersions.V2_31),
            entry("cftCaps", NcclVersions.CFT),
            entry("cftBarrierCount", NcclVersions.CFT));

    /** Those of {@code NCCL_DEV_COMM_REQUIREMENTS_INITIALIZER} that are not zero. */
    private static final Map<String, Object> DEFAULTS = Map.of(
            "ginContextCount",
            4,
            "ginTrafficClass",
            NcclH.NCCL_CONFIG_UNDEF_INT(),
            "ginStrongSignalsRequired",
            true,
            "ginVaSignalsRequired",
            true,
            "ginCustomStride",
            1);

    private final DeviceAbi abi;
    private final MemorySegment struct;

    /** The lists start empty. */
    RequirementsStruct(Arena arena, DeviceRequirements requirements, DeviceAbi abi) {
        this.abi = abi;
        this.struct = DeviceStructs.room(arena);
        if (abi.version() >= NcclVersions.VERSIONED) {
            DeviceStructs.stamp(struct, bytes(), Math.min(abi.version(), NcclH.NCCL_VERSION_CODE()));
            // Also those that the version lacks: a newer library finds them in what was the struct's padding.
            DEFAULTS.forEach(this::write);
        }
        if (abi.isBeyondBindings()) {
            write("useRuntimeVersion", true);
        }
        Internals.values(requirements).settings().forEach(this::set);
    }

    /** Returns the struct, with the lists linked in. */
    MemorySegment with(RequirementLists lists) {
        struct.set(JAVA_LONG, offset("resourceRequirementsList"), lists.resources.address());
        struct.set(JAVA_LONG, offset("teamRequirementsList"), lists.teams.address());
        return struct;
    }

    private void set(String field, Object value) {
        if (value instanceof GinConnection connection) {
            if (connection == GinConnection.CUSTOM_STRIDE) {
                abi.require("GinConnection.CUSTOM_STRIDE", NcclVersions.V2_31);
            }
            if (abi.version() < NcclVersions.V2_29_7 && connection == GinConnection.FULL) {
                set("ginForceEnable", true);
                return;
            }
        }
        abi.require("the requirement " + field, Objects.requireNonNull(FIELDS_SINCE.get(field), field));
        write(field, value);
    }

    private void write(String field, Object value) {
        long offset = offset(field);
        switch (value) {
            case Boolean flag -> struct.set(JAVA_BOOLEAN, offset, flag);
            case GinConnection connection -> struct.set(JAVA_INT, offset, DeviceStructs.code(connection));
            case GinType type -> struct.set(JAVA_INT, offset, DeviceStructs.code(type));
            case DeviceRequirements.Cft use -> struct.set(JAVA_INT, offset, code(use));
            default -> struct.set(JAVA_INT, offset, (Integer) value);
        }
    }

    private static int code(DeviceRequirements.Cft use) {
        return switch (use) {
            case UNICAST -> NcclH.NCCL_CFT();
            case MULTIMEM -> NcclH.NCCL_CFT_MULTIMEM();
            case UNICAST_AND_MULTIMEM -> NcclH.NCCL_CFT() | NcclH.NCCL_CFT_MULTIMEM();
        };
    }

    private long offset(String field) {
        boolean moved = abi.version() < NcclVersions.GIN && field.equals("lsaBarrierCount");
        long offset = ncclDevCommRequirements.layout().byteOffset(groupElement(moved ? "barrierCount" : field));
        return abi.version() < NcclVersions.VERSIONED ? offset - DeviceStructs.STAMP_BYTES : offset;
    }

    /** Returns the version's {@code sizeof}: its last field, padded to the alignment of a pointer. */
    private long bytes() {
        long last = FIELDS_SINCE.entrySet().stream()
                .filter(field -> field.getValue() <= abi.version())
                .mapToLong(field -> offset(field.getKey()))
                .max()
                .orElseThrow();
        return (last / Long.BYTES + 1) * Long.BYTES;
    }
}
