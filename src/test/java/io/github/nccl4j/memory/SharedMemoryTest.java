package io.github.nccl4j.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.error.UnavailableException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;

class SharedMemoryTest {
    @Test
    void onlyItsOwnerMayOpenItAndOnlyWhileItsScopeLasts() throws IOException {
        SharedMemory memory;
        try (Scope scope = new Scope()) {
            memory = SharedMemory.create(4096, "a test", scope);
            Path path = Path.of("/proc/self/fd/" + memory.descriptor());
            assertThat(Files.getPosixFilePermissions(path)).isEqualTo(PosixFilePermissions.fromString("rw-------"));
            assertThat(Files.getAttribute(path, "unix:nlink")).isEqualTo(0);
        }
        assertThatThrownBy(() -> memory.map(null, "a test")).isInstanceOf(UnavailableException.class);
    }
}
