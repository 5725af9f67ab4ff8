package io.github.nccl4j.loader;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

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
    void aNamedModuleIsToldItsOwnName() {
        Module module = ModuleLayer.boot().findModule("java.logging").orElseThrow();

        assertThat(NativeAccess.accessProblem(module).orElseThrow()).endsWith("--enable-native-access=java.logging");
    }
}
