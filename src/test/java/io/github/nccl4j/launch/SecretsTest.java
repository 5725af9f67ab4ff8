package io.github.nccl4j.launch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SecretsTest {
    private static final String TEXT = "sixteen bytes ok";

    @TempDir
    Path directory;

    @ParameterizedTest
    @ValueSource(strings = {TEXT, TEXT + "\n", TEXT + "\r\n", "\uFEFF" + TEXT + "\r\n\r\n"})
    void aSecretFileReadsTheSameWhateverTheEditorAdded(String content) throws IOException {
        assertThat(read(file(content, "rw-r-----"))).isEqualTo(TEXT.getBytes(UTF_8));
    }

    @ParameterizedTest
    @CsvSource({
        "'', rw-------, holds 0 bytes",
        "'fifteen bytes..\n', rw-------, holds 15 bytes",
        TEXT + ", rw-r--r--, chmod 600",
        TEXT + ", rw-----w-, chmod 600"
    })
    void aWeakSecretFileIsRefused(String content, String mode, String message) throws IOException {
        Path file = file(content, mode);
        assertThatThrownBy(() -> read(file)).hasMessageContainingAll("NCCL4J_SECRET_FILE names " + file, message);
    }

    @Test
    void whatIsNotASmallFileIsRefused() throws IOException {
        assertThatThrownBy(() -> read(directory.resolve("absent"))).hasMessageContaining("does not exist");
        assertThatThrownBy(() -> read(directory)).hasMessageContaining("not a plain file");
        Path large = file("x".repeat(4097), "rw-------");
        assertThatThrownBy(() -> read(large)).hasMessageContaining("at most 4096 bytes");
    }

    @Test
    void ranksThatRaceToMakeTheUsersKeyGetTheSameOneAndLeaveOneFile() throws Exception {
        CyclicBarrier together = new CyclicBarrier(8);
        Callable<String> rank = () -> {
            together.await();
            return new String(Secrets.userKey(directory), UTF_8);
        };
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            assertThat(threads.invokeAll(Collections.nCopies(8, rank)))
                    .map(Future::resultNow)
                    .containsOnly(Files.readString(onlyFile()));
        }
        assertThat(Files.getPosixFilePermissions(onlyFile())).isEqualTo(PosixFilePermissions.fromString("rw-------"));
    }

    @Test
    void theSameJobUnderAnotherKeyHasAnotherSecretButTheSamePort(@TempDir Path other) {
        Map<String, String> job = Environments.of(Environments.SRUN);
        Contact mine = Placement.from(job, directory, Optional::empty).contact().orElseThrow();
        Contact theirs = Placement.from(job, other, Optional::empty).contact().orElseThrow();
        assertThat(mine.secret()).hasSize(32).isNotEqualTo(theirs.secret());
        assertThat(mine.port()).isEqualTo(theirs.port());
    }

    @Test
    void aKeyThatOthersCanReadOrThatIsALinkIsRefused() throws IOException {
        Secrets.userKey(directory);
        Path key = Files.setPosixFilePermissions(onlyFile(), PosixFilePermissions.fromString("rw-r-----"));
        assertThatThrownBy(() -> Secrets.userKey(directory)).hasMessageContainingAll(key.toString(), "remove it");
        Files.delete(key);
        Files.createSymbolicLink(key, file(TEXT, "rw-------"));
        assertThatThrownBy(() -> Secrets.userKey(directory)).hasMessageContainingAll(key.toString(), "remove it");
    }

    @Test
    void aKeyOfAnotherOwnerIsRefused() throws IOException {
        assumeTrue(Files.getAttribute(directory, "unix:uid").equals(0), "only root can give a file away");
        Secrets.userKey(directory);
        Files.setAttribute(onlyFile(), "unix:uid", 65_534);
        assertThatThrownBy(() -> Secrets.userKey(directory)).hasMessageContaining("that this user owns");
    }

    private Path onlyFile() throws IOException {
        try (Stream<Path> files = Files.list(directory)) {
            return assertThat(files.toList()).singleElement().actual();
        }
    }

    private Path file(String content, String mode) throws IOException {
        Path file = Files.writeString(directory.resolve("secret"), content);
        return Files.setPosixFilePermissions(file, PosixFilePermissions.fromString(mode));
    }

    private static byte[] read(Path file) {
        return Secrets.given(new Variables(Map.of("NCCL4J_SECRET_FILE", file.toString())))
                .orElseThrow();
    }
}
