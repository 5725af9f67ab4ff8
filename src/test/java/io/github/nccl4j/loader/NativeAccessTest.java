package io.github.nccl4j.loader;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.module.Configuration;
import java.lang.module.ModuleFinder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NativeAccessTest {
    @Test
    void acceptsOnlyLinuxOnX8664() {
        assertThat(NativeAccess.platformProblem("Linux", "amd64")).isEmpty();
        assertThat(NativeAccess.platformProblem("Linux", "aarch64").orElseThrow())
                .contains("Linux x86-64", "Linux aarch64");
        assertThat(NativeAccess.platformProblem("Windows 11", "amd64").orElseThrow())
                .contains("Windows 11");
    }

    @Test
    void aNamedModuleIsToldItsOwnName(@TempDir Path directory) throws IOException {
        new JarOutputStream(Files.newOutputStream(directory.resolve("trainer.jar")), new Manifest()).close();
        ModuleLayer boot = ModuleLayer.boot();
        Configuration modules =
                boot.configuration().resolve(ModuleFinder.of(directory), ModuleFinder.of(), Set.of("trainer"));
        Module module = boot.defineModulesWithOneLoader(modules, null)
                .findModule("trainer")
                .orElseThrow();

        assertThat(NativeAccess.accessProblem(module).orElseThrow()).endsWith("--enable-native-access=trainer");
    }
}
