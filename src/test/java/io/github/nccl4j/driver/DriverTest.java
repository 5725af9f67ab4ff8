package io.github.nccl4j.driver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.contract.Case;
import io.github.nccl4j.contract.Fixture;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.testing.GpuTest;
import io.github.nccl4j.testing.process.ChildProcess;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class DriverTest {
    private static final Map<String, String> NO_GPU = Map.of("CUDA_VISIBLE_DEVICES", "");

    /** Prints what making a communicator gives, with the memory named and without. */
    static final class Probe {
        private Probe() {}

        public static void main(String[] arguments) {
            for (Config config :
                    List.of(Config.builder().memory(MemoryKind.DEVICE).build(), Config.defaults())) {
                try (LocalRanks ranks = Communicator.initAll(2, config)) {
                    System.out.println(ranks.getFirst().plan().memory() + ": "
                            + ranks.getFirst().plan().reason());
                } catch (UnavailableException e) {
                    System.out.println("unavailable: " + e.getMessage());
                }
            }
        }
    }

    private static List<String> probe(Map<String, String> environment, String... options) {
        ChildProcess.Outcome outcome =
                ChildProcess.run(environment, ChildProcess.command(List.of(options), Probe.class.getName()));
        assertThat(outcome.status()).as(outcome.output()).isZero();
        return outcome.output().lines().toList();
    }

    @Test
    void withoutAGpuNamedDeviceMemoryFailsAndTheDefaultSaysThatItTookHostMemory() {
        assertThat(probe(NO_GPU, ChildProcess.NATIVE_ACCESS))
                .satisfiesExactly(
                        named -> assertThat(named)
                                .startsWith("unavailable: device memory was asked for")
                                .contains("NVIDIA driver"),
                        unnamed -> assertThat(unnamed).isEqualTo("HOST: this machine has no GPU"));
    }

    @Test
    @GpuTest
    void aHiddenGpuIsExplained() {
        assertThat(probe(NO_GPU, ChildProcess.NATIVE_ACCESS).getFirst()).contains("CUDA_VISIBLE_DEVICES is \"\"");
    }

    @Test
    void aBrokenDriverIsAnErrorAndNeverHostMemory() {
        assertThat(probe(Map.of("NCCL4J_LIBCUDA", "/dev/null"), ChildProcess.NATIVE_ACCESS))
                .hasSize(2)
                .allSatisfy(line -> assertThat(line).startsWith("unavailable").contains("/dev/null"));
    }

    @Test
    void missingNativeAccessNamesTheFlag() {
        assertThat(probe(Map.of()))
                .hasSize(2)
                .allSatisfy(line -> assertThat(line).startsWith("unavailable").contains(ChildProcess.NATIVE_ACCESS));
    }

    @Test
    void aDriverOlderThanOurPtxIsToldWhatToUpgradeTo() {
        assertThatThrownBy(() -> Driver.requireVersion(12_010))
                .isInstanceOf(UnavailableException.class)
                .hasMessage(
                        "the NVIDIA driver supports CUDA 12.1, but nccl4j needs 12.2; upgrade the driver to R535 or newer");
        assertThatCode(() -> Driver.requireVersion(12_020)).doesNotThrowAnyException();
    }

    @Test
    @GpuTest
    void theCallersCurrentContextIsLeftAlone() {
        assertThatThrownBy(() -> Device.get(Device.all().size())).hasMessageContaining("the visible ones are 0 to");
        Fixture.DEVICE_RING.run(2, comm -> {
            Case.sum(10, 1).run(comm);
            assertThat(Cuda.getLong("cuCtxGetCurrent", CudaH::cuCtxGetCurrent)).isZero();
        });
    }
}
