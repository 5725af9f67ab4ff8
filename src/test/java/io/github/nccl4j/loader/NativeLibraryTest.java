package io.github.nccl4j.loader;

import static io.github.nccl4j.testing.process.ChildProcess.NATIVE_ACCESS;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.bindings.cudart.CudartH;
import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.bindings.nccl.ncclUniqueId;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.testing.process.ChildProcess;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A search's result holds for a JVM's life, so each case gets a JVM of its own. */
class NativeLibraryTest {
    @Test
    void constantsAndLayoutsLoadNothingAndAStubUsesTheLoader() {
        // The child names its libraries only after touching the constants, so an early search would miss the names.
        assertThat(run(UseStubs.class, NATIVE_ACCESS))
                .contains("constants 0 0 0 128")
                .contains("-Dnccl4j.libcuda=/absent/cuda does not load")
                .contains("-Dnccl4j.libcudart=/absent/cudart does not load")
                .contains("-Dnccl4j.libnccl=/absent/nccl does not load");
    }

    @Test
    void aBrokenLibraryAnswersEveryQueryAndThrowsOnlyFromRequire() {
        assertThat(run(Query.class, NATIVE_ACCESS, "-Dnccl4j.libnccl=/absent/nccl"))
                .contains("BROKEN false false Optional.empty", "thrown: -Dnccl4j.libnccl=/absent/nccl does not load");
    }

    @Test
    void withoutNativeAccessTheErrorGivesTheFlag() {
        assertThat(run(Query.class))
                .contains("NO_NATIVE_ACCESS false false Optional.empty", "start java with " + NATIVE_ACCESS)
                .doesNotContain("WARNING");
    }

    private static String run(Class<?> main, String... options) {
        // Either variable could grant native access.
        List<String> command = new ArrayList<>(List.of("env", "-u", "JAVA_TOOL_OPTIONS", "-u", "JDK_JAVA_OPTIONS"));
        command.addAll(ChildProcess.command(List.of(options), main.getName()));
        ChildProcess.Outcome outcome = ChildProcess.run(Map.of(), command);
        assertThat(outcome.status()).as(outcome.output()).isZero();
        return outcome.output();
    }

    static final class UseStubs {
        public static void main(String[] args) {
            System.out.printf(
                    "constants %d %d %d %d%n",
                    CudaH.CUDA_SUCCESS(), CudartH.cudaSuccess(), NcclH.ncclSuccess(), ncclUniqueId.sizeof());
            for (String name : List.of("cuda", "cudart", "nccl")) {
                System.setProperty("nccl4j.lib" + name, "/absent/" + name);
            }
            for (Runnable call :
                    List.<Runnable>of(() -> CudaH.cuInit(0), CudartH::cudaGetLastError, NcclH::ncclGroupStart)) {
                try {
                    call.run();
                } catch (ExceptionInInitializerError e) {
                    System.out.println(e.getCause());
                }
            }
        }
    }

    static final class Query {
        public static void main(String[] args) {
            NativeLibrary nccl = NativeLibrary.NCCL;
            System.out.printf(
                    "%s %s %s %s%n", nccl.status(), nccl.isAvailable(), nccl.has("ncclGetVersion"), nccl.location());
            try {
                nccl.require();
            } catch (UnavailableException e) {
                System.out.println("thrown: " + e.getMessage());
            }
        }
    }
}
