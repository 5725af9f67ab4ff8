package io.github.nccl4j.loader;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;

import io.github.nccl4j.loader.NativeLibrary.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Searches for the C maths library and for files made here, so it needs none of NVIDIA's libraries. */
class LibrarySearchTest {
    private static final LibrarySearch MATHS = search("libm.so.6");
    private static final LibrarySearch ABSENT = search("libnccl4j-absent.so.2", "libnccl4j-absent.so.1");

    private final Properties properties = new Properties();

    @TempDir
    Path directory;

    @Test
    void findsALibraryOnTheLoadersPathAndReportsItsRealFile() throws IOException {
        SearchResult.Loaded loaded = loaded(MATHS.run(properties, Map.of(), () -> {
            throw new AssertionError("listed directories although the loader's path has the library");
        }));

        Path file = Path.of(loaded.file());
        assertThat(file).isAbsolute().isEqualTo(file.toRealPath());
        assertThat(file.getFileName().toString()).startsWith("libm");
        assertThat(loaded.library().find("sin")).isPresent();
        assertThat(loaded.library().find("ncclGetVersion")).isEmpty();
    }

    @Test
    void triesEveryFileNameInEveryDirectory() throws IOException {
        Path copy = copyOfMaths("libnccl4j-absent.so.1");

        SearchResult outcome = ABSENT.run(properties, Map.of(), () -> List.of(directory.resolve("nowhere"), directory));

        assertThat(loaded(outcome).file()).isEqualTo(copy.toRealPath().toString());
    }

    @Test
    void aMissingLibraryIsNotInstalledAndTheErrorSaysWhereItLooked() {
        SearchResult.NotLoaded failed = failed(ABSENT.run(properties, Map.of(), () -> List.of(directory)));

        assertThat(failed.status()).isEqualTo(Status.NOT_INSTALLED);
        assertThat(failed.message())
                .contains("libnccl4j-absent.so.2", "libnccl4j-absent.so.1", directory.toString())
                .contains("Install it", "-Dnccl4j.libtest=PATH", "NCCL4J_LIBTEST=PATH");
    }

    @Test
    void aFileThatDoesNotLoadIsBrokenAndNoLaterCopyHidesIt() throws IOException {
        Path junk = Files.writeString(directory.resolve("libnccl4j-absent.so.2"), "x".repeat(4096));
        copyOfMaths("libnccl4j-absent.so.1");

        SearchResult.NotLoaded failed = failed(ABSENT.run(properties, Map.of(), () -> List.of(directory)));

        assertThat(failed.status()).isEqualTo(Status.BROKEN);
        assertThat(failed.message()).contains(junk + " exists but does not load: " + junk + ": ", "ELF");
    }

    @Test
    void aMissingDependencyIsNamed() throws IOException {
        Path copy = copyOfMaths("libnccl4j-absent.so.2");
        Files.writeString(copy, Files.readString(copy, ISO_8859_1).replace("libc.so.6", "gone.so.6"), ISO_8859_1);

        SearchResult.NotLoaded failed = failed(ABSENT.run(properties, Map.of(), () -> List.of(directory)));

        assertThat(failed.status()).isEqualTo(Status.BROKEN);
        assertThat(failed.message()).contains("does not load: gone.so.6");
    }

    @Test
    void thePropertyBeatsTheVariableWhichBeatsTheLoadersPath() throws IOException {
        String byVariable = copyOfMaths("variable.so").toRealPath().toString();
        String byProperty = copyOfMaths("property.so").toRealPath().toString();
        Map<String, String> environment = Map.of("NCCL4J_LIBTEST", byVariable);

        assertThat(loaded(MATHS.run(properties, environment, List::of)).file()).isEqualTo(byVariable);
        properties.setProperty("nccl4j.libtest", byProperty);
        assertThat(loaded(MATHS.run(properties, environment, List::of)).file()).isEqualTo(byProperty);
    }

    @Test
    void aSettingThatDoesNotLoadFailsAlthoughTheSearchWouldSucceed() {
        Path absent = directory.resolve("absent.so");

        SearchResult.NotLoaded failed =
                failed(MATHS.run(properties, Map.of("NCCL4J_LIBTEST", absent.toString()), List::of));

        assertThat(failed.status()).isEqualTo(Status.BROKEN);
        assertThat(failed.message()).startsWith("NCCL4J_LIBTEST=" + absent + " does not load: " + absent + ": ");
    }

    @Test
    void aSettingThatNamesAnotherLibraryIsRefused() {
        properties.setProperty("nccl4j.libtest", "libc.so.6");

        SearchResult.NotLoaded failed = failed(MATHS.run(properties, Map.of(), List::of));

        assertThat(failed.message()).contains("-Dnccl4j.libtest=libc.so.6", "it lacks cos, so it is not libtest");
    }

    @Test
    void anEmptySettingCountsAsUnset() {
        properties.setProperty("nccl4j.libtest", "");

        assertThat(MATHS.run(properties, Map.of("NCCL4J_LIBTEST", ""), List::of))
                .isInstanceOf(SearchResult.Loaded.class);
    }

    @Test
    void onlyTheLibrarysOwnAbsenceMeansNotFound() {
        String absent = ": cannot open shared object file: No such file or directory";

        assertThat(LibrarySearch.meansNotFound("liba.so.1", "liba.so.1" + absent))
                .isTrue();
        assertThat(List.of(
                        "libdependency.so.3" + absent,
                        "/lib/liba.so.1: invalid ELF header",
                        "liba.so.1: wrong ELF class: ELFCLASS32"))
                .noneMatch(reason -> LibrarySearch.meansNotFound("liba.so.1", reason));
    }

    private static LibrarySearch search(String... fileNames) {
        return new LibrarySearch("libtest", List.of(fileNames), "cos", "Install it");
    }

    private Path copyOfMaths(String name) throws IOException {
        return Files.copy(Path.of(SharedObject.open("libm.so.6").file()), directory.resolve(name));
    }

    private static SearchResult.Loaded loaded(SearchResult outcome) {
        return assertInstanceOf(SearchResult.Loaded.class, outcome, outcome::toString);
    }

    private static SearchResult.NotLoaded failed(SearchResult outcome) {
        return assertInstanceOf(SearchResult.NotLoaded.class, outcome, outcome::toString);
    }
}
