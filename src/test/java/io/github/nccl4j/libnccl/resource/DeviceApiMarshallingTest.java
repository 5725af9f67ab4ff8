package io.github.nccl4j.libnccl.resource;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.resource.CommProperties;
import io.github.nccl4j.resource.DeviceRequirements;
import io.github.nccl4j.resource.DeviceRequirements.Cft;
import io.github.nccl4j.resource.GinConnection;
import io.github.nccl4j.resource.GinType;
import io.github.nccl4j.resource.Requirement;
import io.github.nccl4j.resource.Team;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@EnabledIfSystemProperty(
        named = "nccl4j.test.probes",
        matches = ".+",
        disabledReason = "needs NCCL's headers and g++: run scripts/check-device-api")
class DeviceApiMarshallingTest {
    private static final Team TEAM = new Team(4, 1, 2);

    private record Setting(String field, int value, UnaryOperator<DeviceRequirements.Builder> set) {}

    private static final List<Setting> SETTINGS = List.of(
            new Setting("lsaMultimem", 1, b -> b.lsaMultimem(true)),
            new Setting("lsaBarrierCount", 70_001, b -> b.lsaBarriers(70_001)),
            new Setting("barrierCount", 70_002, b -> b.barriers(70_002)),
            new Setting("railGinBarrierCount", 70_003, b -> b.railGinBarriers(70_003)),
            new Setting("worldGinBarrierCount", 70_004, b -> b.worldGinBarriers(70_004)),
            new Setting("ginConnectionType", 2, b -> b.ginConnection(GinConnection.RAIL)),
            new Setting("ginCustomStride", 5, b -> b.ginStride(5)),
            new Setting("ginType", 0, b -> b.ginType(GinType.NONE)),
            new Setting("ginType", 2, b -> b.ginType(GinType.PROXY)),
            new Setting("ginType", 3, b -> b.ginType(GinType.GDAKI)),
            new Setting("ginType", 4, b -> b.ginType(GinType.GPI)),
            new Setting("ginType", 5, b -> b.ginType(GinType.EFA_GDA)),
            new Setting("ginContextCount", 6, b -> b.ginContexts(6)),
            new Setting("ginSignalCount", 7, b -> b.ginSignals(7)),
            new Setting("ginCounterCount", 8, b -> b.ginCounters(8)),
            new Setting("ginExclusiveContexts", 1, b -> b.ginExclusiveContexts(true)),
            new Setting("ginQueueDepth", 9, b -> b.ginQueueDepth(9)),
            new Setting("ginTrafficClass", 10, b -> b.ginTrafficClass(10)),
            new Setting("ginStrongSignalsRequired", 0, b -> b.ginStrongSignals(false)),
            new Setting("ginVaSignalsRequired", 0, b -> b.ginVaSignals(false)),
            new Setting("cftCaps", 1, b -> b.cft(Cft.UNICAST)),
            new Setting("cftCaps", 2, b -> b.cft(Cft.MULTIMEM)),
            new Setting("cftCaps", 3, b -> b.cft(Cft.UNICAST_AND_MULTIMEM)),
            new Setting("cftBarrierCount", 11, b -> b.cftBarriers(11)));

    private final Arena arena = Arena.ofAuto();

    static List<DeviceApiProbe> probes() throws IOException {
        try (Stream<Path> files = Files.list(Path.of(System.getProperty("nccl4j.test.probes")))) {
            return files.map(DeviceApiProbe::new)
                    .sorted(Comparator.comparingInt(DeviceApiProbe::version))
                    .toList();
        }
    }

    @ParameterizedTest
    @MethodSource("probes")
    void noSettingsGiveTheHeadersInitialiser(DeviceApiProbe probe) {
        assertThat(seenBy(probe, DeviceRequirements.builder(), probe.version()))
                .containsKey("lsaBarrierCount")
                .isEqualTo(defaults(probe));
    }

    @ParameterizedTest
    @MethodSource("probes")
    void aSettingChangesItsFieldAloneOrIsRefusedIfTheVersionLacksIt(DeviceApiProbe probe) {
        for (Setting setting : SETTINGS) {
            DeviceRequirements.Builder builder = setting.set().apply(DeviceRequirements.builder());
            Map<String, String> expected = defaults(probe);
            if (expected.replace(setting.field(), String.valueOf(setting.value())) != null) {
                assertThat(seenBy(probe, builder, probe.version()))
                        .as(setting.field())
                        .isEqualTo(expected);
            } else {
                assertThatThrownBy(() -> seenBy(probe, builder, probe.version()))
                        .isInstanceOf(UnavailableException.class)
                        .hasMessageContaining(setting.field() + " needs NCCL");
            }
        }
    }

    @ParameterizedTest
    @MethodSource("probes")
    void aFullGinConnectionIsAskedForAsTheVersionSpellsIt(DeviceApiProbe probe) {
        DeviceRequirements.Builder builder = DeviceRequirements.builder().ginConnection(GinConnection.FULL);
        Map<String, String> expected = defaults(probe);
        if (expected.replace("ginConnectionType", "1") != null || expected.replace("ginForceEnable", "1") != null) {
            assertThat(seenBy(probe, builder, probe.version())).isEqualTo(expected);
        } else {
            assertThatThrownBy(() -> seenBy(probe, builder, probe.version())).isInstanceOf(UnavailableException.class);
        }
    }

    @Test
    void aLaterLibraryGetsOurStructAndIsAskedForItsOwnLayout() throws IOException {
        DeviceApiProbe pinned = pinned();
        Map<String, String> expected = defaults(pinned);
        expected.put("useRuntimeVersion", "1");
        assertThat(seenBy(pinned, DeviceRequirements.builder(), pinned.version() + 100))
                .isEqualTo(expected);
        assertThat(pinned.fields("properties", NcclProperties.blank(pinned.version() + 100)))
                .doesNotContainKey("stamp");
    }

    @ParameterizedTest
    @MethodSource("probes")
    void theDeviceCommunicatorHasTheHeadersSize(DeviceApiProbe probe) {
        assertThat(new DeviceAbi(probe.version()).knownBytes())
                .hasValue(
                        Long.parseLong(probe.fields("facts", MemorySegment.NULL).get("ncclDevComm")));
    }

    @ParameterizedTest
    @MethodSource("probes")
    void requirementsArriveInOrderAndTheirHandlesComeBack(DeviceApiProbe probe) {
        RequirementLists lists = lists(
                probe.version(),
                new Requirement.Memory(5_000_000_000L, 256),
                new Requirement.Multimem(TEAM),
                new Requirement.LsaBarriers(TEAM, 10),
                new Requirement.Multimem(new Team(2, 0, 1)),
                new Requirement.LowLatencyAllToAll(3, 5, 12));
        assertThat(serve(probe, lists))
                .containsExactly(
                        "bytes 5000000000 aligned to 256",
                        "bytes 280 aligned to 4",
                        "bytes 1008 aligned to 16",
                        "team of 4, rank 1, stride 2, multimem 1",
                        "team of 2, rank 0, stride 1, multimem 1");
        assertHandle(probe, "plain_handle", lists, 0, "1");
        assertHandle(probe, "multimem_handle", lists, 1, "0x7f0000000004");
        assertHandle(probe, "lsa_barrier_handle", lists, 2, "2, 10 barriers");
        assertHandle(probe, "multimem_handle", lists, 3, "0x7f0000000005");
        assertHandle(probe, "all_to_all_handle", lists, 4, "3, 10 slots");
    }

    @Test
    void ginRequirementsArriveAndTheirHandlesComeBack() throws IOException {
        DeviceApiProbe probe = pinned();
        RequirementLists lists = lists(
                probe.version(),
                new Requirement.GinBarriers(TEAM, 3),
                new Requirement.GinSignals(5),
                new Requirement.GinCounters(7));
        assertThat(serve(probe, lists))
                .containsExactly(
                        "bytes 0 aligned to 0, 12 signals",
                        "bytes 0 aligned to 0, 5 signals",
                        "bytes 0 aligned to 0, 7 counters");
        assertHandle(probe, "gin_barrier_handle", lists, 0, "1");
        assertHandle(probe, "plain_handle", lists, 1, "2");
        assertHandle(probe, "plain_handle", lists, 2, "3");
    }

    @ParameterizedTest
    @MethodSource("probes")
    void aPropertyIsPresentIfAndOnlyIfTheVersionHasIt(DeviceApiProbe probe) {
        MemorySegment struct = NcclProperties.blank(probe.version());
        Map<String, String> filled = probe.fields("properties", struct);
        assertThat(filled).doesNotContainKey("stamp");
        CommProperties read = NcclProperties.read(0, probe.version(), struct);
        if (!filled.isEmpty()) {
            assertThat(List.of(read.rank(), read.size(), read.cudaDevice())).containsExactly(3, 8, 5);
        }
        assertProperty(filled, "nvmlDev", read.nvmlDevice().stream().boxed().findAny(), 6);
        assertProperty(filled, "deviceApiSupport", read.deviceApiSupported(), true);
        assertProperty(filled, "multimemSupport", read.multimemSupported(), false);
        assertProperty(filled, "ginType", read.ginType(), GinType.GDAKI);
        assertProperty(filled, "nLsaTeams", read.lsaTeams().stream().boxed().findAny(), 2);
        assertProperty(filled, "hostRmaSupport", read.hostRmaSupported(), true);
        assertProperty(filled, "railedGinType", read.railedGinType(), GinType.PROXY);
        assertProperty(filled, "commHash", read.commHash().stream().boxed().findAny(), 0x1122334455667788L);
        assertProperty(
                filled, "ginMinStride", read.ginMinStride().stream().boxed().findAny(), 4);
        assertProperty(filled, "ginConnectionType", read.ginConnection(), GinConnection.RAIL);
        assertProperty(
                filled,
                "ginSupport",
                read.availableGinTypes(),
                Set.of(GinType.PROXY, GinType.EFA_GDA, GinType.UNKNOWN));
        assertProperty(
                filled,
                "devCommRuntimeVersionSize",
                read.deviceCommunicatorBytes().stream().boxed().findAny(),
                999L);
        assertProperty(filled, "cftSupport", read.cftSupported(), true);
        assertProperty(filled, "cftMulticastSupport", read.cftMulticastSupported(), false);
        assertProperty(filled, "cftCountedSupport", read.cftCountedSupported(), true);
    }

    @ParameterizedTest
    @MethodSource("probes")
    void nvccDeclaresTheParametersInTheSizesThatWePass(DeviceApiProbe probe) throws IOException {
        String ptx = Files.readString(Path.of("target/test-kernels/device-api-" + probe.version() + ".ptx"));
        assertThat(ptx)
                .contains("use_handles_param_0["
                        + new DeviceAbi(probe.version()).knownBytes().orElseThrow() + "]")
                .contains(".u32 use_handles_param_1", "use_handles_param_2[8]", "use_handles_param_3[8]");
    }

    private static <T> void assertProperty(Map<String, String> filled, String field, Optional<T> read, T value) {
        assertThat(read).as(field).isEqualTo(filled.containsKey(field) ? Optional.of(value) : Optional.empty());
    }

    private static void assertHandle(
            DeviceApiProbe probe, String type, RequirementLists lists, int index, String value) {
        MemorySegment handle = lists.handles.get(index);
        assertThat(probe.text(type, handle)).isEqualTo(handle.byteSize() + " bytes: " + value);
    }

    private static DeviceApiProbe pinned() throws IOException {
        return probes().stream()
                .filter(probe -> probe.version() == NcclH.NCCL_VERSION_CODE())
                .findAny()
                .orElseThrow();
    }

    private static Map<String, String> defaults(DeviceApiProbe probe) {
        return probe.fields("default_settings", MemorySegment.NULL);
    }

    private Map<String, String> seenBy(DeviceApiProbe probe, DeviceRequirements.Builder builder, int version) {
        return probe.fields(
                "settings",
                new RequirementsStruct(arena, builder.build(), new DeviceAbi(version)).with(lists(version)));
    }

    /** The pinned library's functions make the nodes, and none of them reads the communicator. */
    private RequirementLists lists(int version, Requirement... requirements) {
        return new RequirementLists(arena, MemorySegment.NULL, List.of(requirements), new DeviceAbi(version));
    }

    private List<String> serve(DeviceApiProbe probe, RequirementLists lists) {
        RequirementsStruct struct =
                new RequirementsStruct(arena, DeviceRequirements.builder().build(), new DeviceAbi(probe.version()));
        return probe.text("serve_lists", struct.with(lists)).lines().toList();
    }
}
