package io.github.nccl4j.loader;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.bindings.cudart.CudartH;
import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.bindings.nccl.ncclUniqueId;
import io.github.nccl4j.error.UnavailableException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A search's result holds for a JVM's life, so each case gets a JVM of its own. */
class NativeLibraryTest {
    private static final String ALLOW = "--enable-native-access=ALL-UNNAMED";

    @TempDir
    Path directory;

    @Test
    void constantsAndLayoutsLoadNothingAndAStubUsesTheLoader() throws Exception {
        // The child names its libraries only after touching the constants, so an early search would miss the names.
        assertThat(run(UseStubs.class, ALLOW))
                .contains("constants 0 0 0 128")
                .contains("-Dnccl4j.libcuda=/absent/cuda does not load")
                .contains("-Dnccl4j.libcudart=/absent/cudart does not load")
                .contains("-Dnccl4j.libnccl=/absent/nccl does not load");
    }

    @Test
    void aBrokenLibraryAnswersEveryQueryAndThrowsOnlyFromRequire() throws Exception {
        assertThat(run(Query.class, ALLOW, "-Dnccl4j.libnccl=/absent/nccl"))
                .contains("BROKEN false false Optional.empty", "thrown: -Dnccl4j.libnccl=/absent/nccl does not load");
    }

    @Test
    void withoutNativeAccessTheErrorGivesTheFlag() throws Exception {
        assertThat(run(Query.class))
                .contains("NO_NATIVE_ACCESS false false Optional.empty", "start java with " + ALLOW)
                .doesNotContain("WARNING");
    }

    private String run(Class<?> main, String... options) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of(options));
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
        Path output = directory.resolve("output");
        ProcessBuilder builder =
                new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(output.toFile());
        builder.environment().keySet().removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"));
        Process child = builder.start();
        try {
            assertThat(child.waitFor(1, TimeUnit.MINUTES)).as("child ended").isTrue();
        } finally {
            child.destroyForcibly();
        }
        assertThat(child.exitValue()).as(Files.readString(output)).isZero();
        return Files.readString(output);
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
