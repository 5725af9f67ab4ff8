package io.github.nccl4j.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.spi.NetTransport;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NetTransportsTest {
    @TempDir
    Path jar;

    public static final class Unusable extends PluginTransport {
        @Override
        public Optional<String> problem() {
            return Optional.of("no fabric; plug one in");
        }
    }

    @Test
    void anUnknownNameListsTheKnownOnes() {
        assertThatThrownBy(() -> NetTransports.named("tcp", System.getenv()))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContainingAll("'tcp'", "[socket, rdma, rdma-send]");
    }

    @Test
    void aPluginIsFoundByNameAndCarriesSteps() throws IOException {
        NetTransport plugin = find("PLUGIN", PluginTransport.class.getName());
        assertThat(plugin).isInstanceOf(PluginTransport.class);
        try (TestNetwork network = new TestNetwork()) {
            network.pair(plugin, TestNetwork.geometry(2, 4, 256)).stream(0, 30);
        }
    }

    @Test
    void aTransportThatIsUnusableAmbiguousOrBrokenIsRefusedWithTheReason() {
        assertThatThrownBy(() -> find("plugin", Unusable.class.getName()))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContaining("no fabric; plug one in");
        assertThatThrownBy(() -> find("plugin", Unusable.class.getName(), PluginTransport.class.getName()))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContainingAll("Unusable", "PluginTransport");
        assertThatThrownBy(() -> find("plugin", "com.example.Gone"))
                .isInstanceOf(UnavailableException.class)
                .hasMessageContaining("com.example.Gone");
    }

    private NetTransport find(String name, String... providers) throws IOException {
        Path services = Files.createDirectories(jar.resolve("META-INF/services"));
        Files.write(services.resolve(NetTransport.class.getName()), List.of(providers));
        ClassLoader before = Thread.currentThread().getContextClassLoader();
        try (URLClassLoader loader = new URLClassLoader(new URL[] {jar.toUri().toURL()}, before)) {
            Thread.currentThread().setContextClassLoader(loader);
            return NetTransports.named(name, System.getenv());
        } finally {
            Thread.currentThread().setContextClassLoader(before);
        }
    }
}
