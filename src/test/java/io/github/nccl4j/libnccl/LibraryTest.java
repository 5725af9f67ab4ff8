package io.github.nccl4j.libnccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.Libnccl;
import io.github.nccl4j.UniqueId;
import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.error.NcclException;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.loader.NativeLibrary;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.CtaPolicy;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.RealLibnccl;
import io.github.nccl4j.testing.process.ChildProcess;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** All that needs a real libnccl and no GPU. {@code scripts/test-libnccl} runs it on an old and a new one. */
class LibraryTest {
    @BeforeEach
    void needsTheLibrary() {
        RealLibnccl.assume();
    }

    @Test
    void theVersionIsThatOfTheFile() {
        String file = NativeLibrary.NCCL.location().orElseThrow();
        assumeTrue(file.matches(".*\\.so\\.2\\.\\d+\\.\\d+"), "the file's name has no version");
        assertThat(file).contains(".so." + Nccl.versionText(Libnccl.version()));
    }

    @Test
    void theLibraryExportsWhatTheTablePromisesForItsVersion() {
        assertThat(ApiTable.versions().entrySet().stream()
                        .filter(row -> row.getValue() <= Libnccl.version())
                        .map(Map.Entry::getKey))
                .hasSizeGreaterThan(25)
                .allMatch(NativeLibrary.NCCL::has);
    }

    @Test
    void anOperationIsRefusedExactlyWhereTheLibraryLacksItsFunction() {
        Map<CallKind, String> odd = Map.of(CallKind.ALL_TO_ALL, "ncclAlltoAll", CallKind.BARRIER, "ncclAllReduce");
        for (CallKind kind : EnumSet.complementOf(EnumSet.of(CallKind.COMPOSED))) {
            String method = kind.method();
            String function =
                    odd.getOrDefault(kind, "nccl" + Character.toUpperCase(method.charAt(0)) + method.substring(1));
            gated(
                    NativeLibrary.NCCL.has(function),
                    method,
                    () -> NcclPreconditions.checkVersion(kind, DataType.FLOAT32));
        }
        gated(
                Libnccl.version() >= 22_400,
                "FLOAT8_E5M2",
                () -> NcclPreconditions.checkVersion(CallKind.SEND, DataType.FLOAT8_E5M2));
    }

    @Test
    void aSettingThatTheLibraryWouldIgnoreIsAnError() {
        gated(
                true,
                "",
                () -> ConfigStructs.config(Config.builder().splitShare(true).build()));
        gated(
                Libnccl.version() >= 22_600,
                "trafficClass",
                () -> ConfigStructs.config(Config.builder().trafficClass(1).build()));
        gated(
                Libnccl.version() >= 22_800,
                "",
                () -> ConfigStructs.config(
                        Config.builder().ctaPolicy(CtaPolicy.ZERO).build()));
        gated(
                Libnccl.version() >= 23_200,
                "nvlsHostMode",
                () -> ConfigStructs.config(
                        Config.builder().hostNvls(Config.HostNvls.DISABLE).build()));
    }

    private static void gated(boolean has, String name, Runnable use) {
        if (has) {
            use.run();
        } else {
            assertThatThrownBy(use::run)
                    .isInstanceOf(UnavailableException.class)
                    .hasMessageContaining(name + " needs NCCL 2.")
                    .hasMessageContaining("is " + Nccl.versionText(Libnccl.version()));
        }
    }

    @Test
    void idsDifferAndSurviveBytesAndText() {
        UniqueId id = UniqueId.forNccl();
        assertThat(id).isNotEqualTo(UniqueId.forNccl());
        assertThat(UniqueId.fromBytes(id.toBytes())).isEqualTo(id);
        assertThat(UniqueId.fromText(id.toText() + "\n")).isEqualTo(id);
    }

    @Test
    void errorTextsAreTheLibrarys() {
        assertThat(Libnccl.errorText(0)).isEqualTo("no error");
        assertThat(Libnccl.errorText(4)).startsWith("invalid argument");
        assertThat(Libnccl.errorText(-5)).isEqualTo("unknown result code");
    }

    @Test
    void anErrorCarriesItsCodeTextOperationAndRank() {
        NcclException error =
                catchThrowableOfType(NcclException.class, () -> Nccl.check(NcclH.ncclGroupEnd(), "ncclGroupEnd", 3));
        assertThat(error.code()).isEqualTo(NcclH.ncclInvalidUsage());
        assertThat(error.lastError()).contains("not in a group call").isEqualTo(Libnccl.lastError());
        assertThat(error.rank()).hasValue(3);
        assertThat(error).hasMessageStartingWith("ncclGroupEnd failed on rank 3 with NCCL error 5: invalid usage");
    }

    @Test
    void theLibraryAcceptsOurSimulationStruct() {
        RealLibnccl.assumeVersion(22_200);
        MemorySegment info = ConfigStructs.simulation();
        NcclH.ncclGroupStart();
        assertThat(NcclH.ncclGroupSimulateEnd(info)).isZero();
        info.asSlice(Long.BYTES).fill((byte) 0);
        NcclH.ncclGroupStart();
        assertThat(NcclH.ncclGroupSimulateEnd(info)).isEqualTo(NcclH.ncclInvalidArgument());
    }

    @Test
    void withoutAGpuTheEngineAndTheLibraryBothSaySo() {
        assumeTrue(Device.all().isEmpty(), "needs a machine without a GPU");
        assertThatThrownBy(() -> Communicator.initAll(
                        2, Config.builder().engine(Engine.NCCL).build()))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContaining("libnccl was asked for, but there is no GPU");
        MemorySegment id = NcclEngine.ids(List.of(NcclEngine.uniqueId()));
        MemorySegment slot = Arena.ofAuto().allocate(ValueLayout.ADDRESS);
        NativeTask task = NativeTask.start(
                "test",
                () -> Nccl.check(
                        NcclH.ncclCommInitRankConfig(slot, 1, id, 0, ConfigStructs.config(Config.defaults())),
                        "init",
                        0));
        Eventually.await("the error", task::isDone);
        assertThat(catchThrowableOfType(NcclException.class, task::rethrow).code())
                .isEqualTo(NcclH.ncclUnhandledCudaError());
    }

    @Test
    void parametersAreListedAndRead() {
        gated(Libnccl.version() >= 23_004, "ncclParamGetAllParameterKeys", Libnccl::parameterNames);
        RealLibnccl.assumeVersion(23_004);
        assertThat(Libnccl.parameterNames())
                .contains("NCCL_DEBUG", "NCCL_DEBUG_SUBSYS")
                .isSorted();
        Libnccl.parameterNames()
                .forEach(name -> assertThat(Libnccl.parameter(name)).isNotNull());
        assertThat(Libnccl.parameter("NCCL_DEBUG_SUBSYS")).contains("INIT");
        assertThat(ByteBuffer.wrap(Libnccl.rawParameter("NCCL_DEBUG_SUBSYS"))
                        .order(ByteOrder.nativeOrder())
                        .getLong())
                .isNotZero()
                .isEqualTo(Libnccl.integerParameter("NCCL_DEBUG_SUBSYS"));
        assertThatThrownBy(() -> Libnccl.integerParameter("NCCL_DEBUG_FILE")).hasMessageContaining("not an integer");
        assertThatThrownBy(() -> Libnccl.parameter("NCCL_NO_SUCH_THING"))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("NCCL_DEBUG");
    }

    @Test
    void parametersAreDumpedToTheOutputOfTheProcess() {
        RealLibnccl.assumeVersion(23_004);
        try (ChildProcess child = ChildProcess.start(Map.of(), Dump.class)) {
            assertThat(child.await().output()).contains("NCCL_DEBUG_SUBSYS");
        }
    }

    static final class Dump {
        private Dump() {}

        public static void main(String[] arguments) {
            Libnccl.dumpParameters();
        }
    }

    @Test
    void theLibraryReadsOurEncryptionStruct() {
        gated(Libnccl.version() >= 23_200, "ncclSetEncryption", Libnccl::useUnencryptedSockets);
        RealLibnccl.assumeVersion(23_200);
        assertThatThrownBy(() -> Libnccl.encryptSockets("short"))
                .isInstanceOf(NcclException.class)
                .hasMessageContaining("psk must be at least");
    }
}
