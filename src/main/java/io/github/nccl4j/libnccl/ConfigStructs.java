package io.github.nccl4j.libnccl;

import static java.lang.foreign.MemoryLayout.PathElement.groupElement;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.util.Map.entry;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.bindings.nccl.ncclCollConfig_t;
import io.github.nccl4j.bindings.nccl.ncclConfig_t;
import io.github.nccl4j.bindings.nccl.ncclSimInfo_t;
import io.github.nccl4j.model.CallConfig;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.CtaPolicy;
import java.lang.foreign.Arena;
import java.lang.foreign.GroupLayout;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/**
 * Fills libnccl's versioned structs, as their initialiser macros would and then with what is set. Each claims the version
 * of our header: an older library copies only the part that it knows, and a newer one takes the rest as unset. A struct's
 * strings live as long as it does.
 */
final class ConfigStructs {
    /** The first release whose {@code ncclConfig_t} has each field. An older one would drop it without a word. */
    static final Map<String, Integer> CONFIG_SINCE = Map.ofEntries(
            entry("blocking", 21_400),
            entry("cgaClusterSize", 21_700),
            entry("minCTAs", 21_700),
            entry("maxCTAs", 21_700),
            entry("netName", 21_700),
            entry("splitShare", 21_800),
            entry("trafficClass", 22_600),
            entry("commName", 22_700),
            entry("collnetEnable", 22_700),
            entry("CTAPolicy", 22_700),
            entry("shrinkShare", 22_700),
            entry("nvlsCTAs", 22_700),
            entry("nChannelsPerNetPeer", 22_800),
            entry("nvlinkCentricSched", 22_800),
            entry("graphUsageMode", 22_900),
            entry("numRmaCtx", 22_900),
            entry("maxP2pPeers", 23_000),
            entry("graphStreamOrdering", 23_005),
            entry("launchOrderImplicit", 23_100),
            entry("numRmaSig", 23_100),
            entry("rmaEagerInit", 23_100),
            entry("hostCftMode", 23_100),
            entry("nvlsHostMode", 23_200));

    private static final int ZERO_CTA_SINCE = 22_800;
    private static final int SIMULATION_MAGIC = 0x74685283;

    private ConfigStructs() {}

    /** Throws if the loaded library would ignore a setting. */
    static MemorySegment config(Config config) {
        Map<String, Object> fields = config.ncclFields();
        fields.keySet()
                .forEach(field ->
                        Nccl.requireVersion("the setting " + field, Objects.requireNonNull(CONFIG_SINCE.get(field))));
        if (fields.get("CTAPolicy") == CtaPolicy.ZERO) {
            Nccl.requireVersion("CtaPolicy.ZERO", ZERO_CTA_SINCE);
        }
        return unchecked(config);
    }

    static MemorySegment unchecked(Config config) {
        Map<String, Object> fields = new HashMap<>(config.ncclFields());
        if (fields.containsKey("minCTAs")) {
            // libnccl compares the bounds before it replaces an unset one, and later cuts this to its own limit.
            fields.putIfAbsent("maxCTAs", Integer.MAX_VALUE);
        }
        return fill(ncclConfig_t.layout(), fields);
    }

    static MemorySegment callConfig(CallConfig config) {
        Map<String, Object> fields = new HashMap<>(config.ncclFields());
        fields.putIfAbsent("forceAlgSelection", true);
        return fill(ncclCollConfig_t.layout(), fields);
    }

    static MemorySegment simulation() {
        MemorySegment info = fill(ncclSimInfo_t.layout(), Map.of("magic", SIMULATION_MAGIC));
        ncclSimInfo_t.estimatedTime(info, NcclH.NCCL_UNDEF_FLOAT());
        return info;
    }

    static MemorySegment fill(GroupLayout layout, Map<String, Object> set) {
        Arena arena = Arena.ofAuto();
        MemorySegment struct = arena.allocate(layout);
        Map<String, Object> fields = new HashMap<>(Map.of(
                "size", layout.byteSize(), "magic", NcclH.NCCL_API_MAGIC(), "version", NcclH.NCCL_VERSION_CODE()));
        for (MemoryLayout member : layout.memberLayouts()) {
            if (member instanceof ValueLayout.OfInt) {
                fields.putIfAbsent(member.name().orElseThrow(), NcclH.NCCL_CONFIG_UNDEF_INT());
            }
        }
        fields.putAll(set);
        fields.forEach((name, value) -> {
            long offset = layout.byteOffset(groupElement(name));
            switch (value) {
                case String text -> struct.set(ADDRESS, offset, arena.allocateFrom(text));
                case Long number -> struct.set(JAVA_LONG, offset, number);
                default -> struct.set(JAVA_INT, offset, code(value));
            }
        });
        return struct;
    }

    private static int code(Object value) {
        return switch (value) {
            case Boolean flag -> flag ? 1 : 0;
            case CtaPolicy policy ->
                switch (policy) {
                    case DEFAULT -> NcclH.NCCL_CTA_POLICY_DEFAULT();
                    case EFFICIENCY -> NcclH.NCCL_CTA_POLICY_EFFICIENCY();
                    case ZERO -> NcclH.NCCL_CTA_POLICY_ZERO();
                };
            case Config.GraphUsage usage ->
                switch (usage) {
                    case NONE -> 0;
                    case SINGLE -> 1;
                    case MIXED -> 2;
                };
            case Config.HostCft mode ->
                switch (mode) {
                    case ENABLE -> NcclH.ncclHostCftEnable();
                    case DISABLE -> NcclH.ncclHostCftDisable();
                    case FALLBACK -> NcclH.ncclHostCftFallback();
                };
            case Config.HostNvls mode ->
                switch (mode) {
                    case ENABLE -> NcclH.ncclNvlsHostModeEnable();
                    case NO_TRANSPORT -> NcclH.ncclNvlsHostModeDisableTransport();
                    case NO_SYMMETRIC_MULTIMEM -> NcclH.ncclNvlsHostModeDisableSymmetricMultimem();
                    case NO_TRANSPORT_OR_SYMMETRIC_MULTIMEM ->
                        NcclH.ncclNvlsHostModeDisableTransport() | NcclH.ncclNvlsHostModeDisableSymmetricMultimem();
                    case DISABLE -> NcclH.ncclNvlsHostModeDisable();
                };
            default -> (Integer) value;
        };
    }
}
