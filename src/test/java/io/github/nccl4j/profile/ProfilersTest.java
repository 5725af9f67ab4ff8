package io.github.nccl4j.profile;

import static io.github.nccl4j.profile.ProfilerTest.onHost;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.MemoryTracker;
import io.github.nccl4j.spi.Profiler;
import io.github.nccl4j.testing.process.ChildProcess;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How profilers are chosen. */
class ProfilersTest {
    @TempDir
    Path directory;

    public static class Service implements Profiler {
        @Override
        public String name() {
            return "mine";
        }

        @Override
        public Observer opened(Rank rank) {
            return new Observer() {};
        }
    }

    public static final class Namesake extends Service {}

    @Test
    void aServiceRunsOnlyWhenItIsNamedAndThenOnce() throws IOException {
        assertThat(find(List.of(), Service.class.getName())).isEmpty();
        assertThat(find(List.of("mine", "MINE"), Service.class.getName()))
                .singleElement()
                .isInstanceOf(Service.class);
    }

    @Test
    void aServiceThatIsAmbiguousOrBrokenIsRefusedWithTheReason() {
        assertThatThrownBy(() -> find(List.of("mine"), Service.class.getName(), Namesake.class.getName()))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContainingAll("Service", "Namesake");
        assertThatThrownBy(() -> find(List.of("mine"), "com.example.Gone"))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContaining("com.example.Gone");
    }

    @Test
    void anUnknownNameFailsTheStartListsTheKnownOnesAndLeavesNothingBehind() {
        int unclosed = MemoryTracker.unclosed().size();
        assertThatThrownBy(() ->
                        Communicator.initAll(3, onHost().profilers("tracer").build()))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContainingAll("'tracer'", "[jfr, inspector, prometheus, trace]");
        assertThat(MemoryTracker.unclosed()).hasSizeLessThanOrEqualTo(unclosed);
    }

    @Test
    void aDirectoryThatCannotBeMadeFailsTheStart() throws IOException {
        Path file = Files.writeString(directory.resolve("results"), "mine");
        Config config = onHost().profilers("inspector").profileDirectory(file).build();
        assertThatThrownBy(() -> Communicator.initAll(2, config))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContainingAll(file.toString(), "NCCL4J_PROFILE_DIR");
        assertThat(file).hasContent("mine");
    }

    @Test
    void aRuntimeWithoutTheFlightRecorderRunsTheOthersAndSaysWhatJfrNeeds() {
        List<String> command = ChildProcess.command(
                List.of(ChildProcess.NATIVE_ACCESS, "--limit-modules", "java.base"),
                ProfiledRank.class.getName(),
                "close");
        Map<String, String> others =
                Map.of("NCCL4J_PROFILER", "inspector, prometheus,trace", "NCCL4J_PROFILE_DIR", directory.toString());
        assertThat(ChildProcess.run(others, command)).isEqualTo(new ChildProcess.Outcome(0, ""));
        assertThat(directory.toFile().list()).hasSize(3);

        ChildProcess.Outcome refused = ChildProcess.run(Map.of("NCCL4J_PROFILER", "jfr"), command);
        assertThat(refused.status()).isNotZero();
        assertThat(refused.output()).contains("UnavailableException", "--add-modules jdk.jfr");
    }

    private List<Profiler> find(List<String> names, String... providers) throws IOException {
        Path services = Files.createDirectories(directory.resolve("META-INF/services"));
        Files.write(services.resolve(Profiler.class.getName()), List.of(providers));
        ClassLoader before = Thread.currentThread().getContextClassLoader();
        try (URLClassLoader loader =
                new URLClassLoader(new URL[] {directory.toUri().toURL()}, before)) {
            Thread.currentThread().setContextClassLoader(loader);
            return Profilers.of(
                    Config.builder().profilers(names.toArray(String[]::new)).build());
        } finally {
            Thread.currentThread().setContextClassLoader(before);
        }
    }
}
