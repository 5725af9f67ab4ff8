package io.github.nccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.testing.GpuTest;
import io.github.nccl4j.testing.process.ChildProcess;
import io.github.nccl4j.testing.process.ChildProcess.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DoctorTest {
    @Test
    void withNoGpuInSightHostMemoryIsEnough() {
        Outcome doctor = child(List.of(ChildProcess.NATIVE_ACCESS), "doctor");
        assertThat(doctor.status()).as(doctor.output()).isZero();
        assertThat(doctor.output())
                .containsPattern("ok +host memory")
                .containsPattern("missing +GPU")
                .contains(Runtime.version().toString(), "libcuda", "libcudart", "libnccl");

        Outcome bench = child(List.of(ChildProcess.NATIVE_ACCESS), "bench", "--memory", "device");
        assertThat(bench.status()).isOne();
        assertThat(bench.output()).contains("there is no GPU").hasLineCount(1);
    }

    @Test
    void aLibraryThatDoesNotLoadIsBroken(@TempDir Path directory) throws IOException {
        Path file = Files.writeString(directory.resolve("notes.txt"), "not a library");
        Outcome doctor = child(List.of(ChildProcess.NATIVE_ACCESS, "-Dnccl4j.libnccl=" + file), "doctor");
        assertThat(doctor.status()).isOne();
        assertThat(doctor.output()).containsPattern("broken +libnccl .*notes.txt does not load.*unset it");
    }

    @Test
    void withoutNativeAccessBothCommandsNameTheFlag() {
        for (String command : List.of("doctor", "bench")) {
            Outcome outcome = child(List.of(), command);
            assertThat(outcome.status()).isOne();
            assertThat(outcome.output()).contains(ChildProcess.NATIVE_ACCESS).doesNotContain("Exception");
        }
    }

    @Test
    @GpuTest
    void theDriverAndTheGpuAreListed() {
        assertThat(CliResult.of("doctor").out())
                .containsPattern("ok +libcuda +CUDA \\d+\\.\\d+, .*libcuda")
                .containsPattern("ok +GPU 0 .*the ring engine has kernels")
                .contains(Device.get(0).name());
    }

    private static Outcome child(List<String> options, String... arguments) {
        return ChildProcess.run(
                Map.of("CUDA_VISIBLE_DEVICES", ""), ChildProcess.command(options, Main.class.getName(), arguments));
    }
}
