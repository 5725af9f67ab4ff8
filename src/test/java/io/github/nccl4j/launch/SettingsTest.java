package io.github.nccl4j.launch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.loader.LibraryProperties;
import io.github.nccl4j.model.Config;
import java.io.IOException;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
    private static final Path MANUAL = Path.of("docs/settings.md");

    private static Set<String> find(Path root, String regex) throws IOException {
        Set<String> found = new TreeSet<>();
        Pattern pattern = Pattern.compile(regex);
        try (Stream<Path> all = Files.walk(root)) {
            for (Path file : all.filter(Files::isRegularFile).toList()) {
                pattern.matcher(Files.readString(file)).results().forEach(match -> found.add(match.group(1)));
            }
        }
        return found;
    }

    @Test
    void theManualListsExactlyTheKnownNames() throws IOException {
        assertThat(find(MANUAL, "(?m)^\\|.*`(NCCL4J_[A-Z_]+)` \\|"))
                .containsExactlyInAnyOrderElementsOf(Settings.VARIABLES);
        assertThat(find(MANUAL, "`(nccl4j\\.[a-z]+)` \\|")).containsExactlyInAnyOrderElementsOf(Settings.PROPERTIES);
        assertThat(find(MANUAL, "`(NCCL4J_[A-Z_]+)`")).containsAll(Settings.OF_SCRIPTS);
    }

    @Test
    void everyNameThatTheCodeReadsIsKnown() throws IOException {
        Path code = Path.of("src/main/java");
        assertThat(find(code, "\"(NCCL4J_[A-Z_]*[A-Z])\""))
                .isSubsetOf(Stream.concat(Settings.VARIABLES.stream(), Settings.OF_SCRIPTS.stream())
                        .toList());
        assertThat(find(code, "\"(nccl4j\\.[a-z][\\w.]*\\w)\"")).isSubsetOf(Settings.PROPERTIES);
        assertThat(Settings.PROPERTIES).containsAll(LibraryProperties.all());
        assertThat(find(MANUAL, "`(NCCL_[A-Z_]+)`")).containsAll(find(code, "\"(NCCL_[A-Z_]+)\""));
    }

    @Test
    void theManualListsEverySettingOfConfig() throws IOException {
        assertThat(find(MANUAL, "`(\\w+)`"))
                .containsAll(Stream.of(Config.Builder.class.getDeclaredMethods())
                        .filter(method -> Modifier.isPublic(method.getModifiers()) && method.getParameterCount() > 0)
                        .map(method -> method.getName())
                        .toList());
    }

    @Test
    void nothingThatTheScriptsPassOnDrawsAWarning() throws IOException {
        Set<String> names = find(Path.of("scripts"), "\\$\\{?(NCCL4J_[A-Z_]+)");
        assertThat(names).contains("NCCL4J_ROOT");
        assertThat(Settings.warnings(names, List.of("nccl4j.libnccl", "nccl4j.test.faultSeed", "user.dir")))
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "NCCL4J_TRANSPORTS, NCCL4J_TRANSPORT",
        "NCCL4J_HOST_ID, NCCL4J_HOSTID",
        "NCCL4J_RNAK, NCCL4J_RANK",
        "NCCL4J_SECRETFILE, NCCL4J_SECRET_FILE",
        "nccl4j_addr, the variable NCCL4J_ADDR"
    })
    void aMisspeltVariableGetsTheNearestName(String typed, String meant) {
        assertThat(Settings.warnings(List.of("PATH", "NCCL_DEBUG", "NCCL4J_SIZE", typed), List.of()))
                .singleElement()
                .asString()
                .contains("no variable " + typed, "the nearest name is " + meant + ".");
    }

    @Test
    void aMisspeltPropertyGetsTheNearestNameOrTheVariableThatServesInstead() {
        assertThat(Settings.warnings(List.of(), List.of("nccl4j.libncl", "nccl4j.transport")))
                .satisfiesExactly(
                        first -> assertThat(first).contains("is nccl4j.libnccl."),
                        second -> assertThat(second).contains("is the variable NCCL4J_TRANSPORT."));
    }

    @Test
    void theStatusPortStaysOnLoopbackUnlessItIsGivenAnAddressAndAKey() {
        assertThat(StatusAccess.from(Map.of()).remote()).isEmpty();
        assertThatThrownBy(() -> StatusAccess.from(Map.of("NCCL4J_STATUS", "127.0.0.1:28000")))
                .hasMessageContaining("needs NCCL4J_SECRET_FILE");
        assertThatThrownBy(() -> StatusAccess.from(Map.of("NCCL4J_STATUS", ":28000")))
                .hasMessageContaining("must be on, off, HOST:PORT");
    }
}
