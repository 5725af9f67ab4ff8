package io.github.nccl4j.topology;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.driver.Driver;
import io.github.nccl4j.loader.NativeLibrary;
import io.github.nccl4j.testing.GpuTest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DiscoveryTest {
    private static final String SWITCHED = "pci0000:80/0000:80:01.0/0000:81:00.0/0000:82:08.0/0000:83:00.0";

    @TempDir
    Path root;

    @Test
    void anotherNetworkNamespaceIsAnotherHostUnlessTheUserSaysOtherwise() throws IOException {
        write("proc/sys/kernel/hostname", "node");
        write("proc/sys/kernel/random/boot_id", "b007");
        write("proc/self/status", "Name:\tjava\nUid:\t1000\t1001\t1001\t1001");
        for (String kind : List.of("net", "pid", "ipc", "user")) {
            link("proc/self/ns/" + kind, Path.of(kind + ":[1]"));
        }
        Map<String, String> chosen = Map.of("NCCL4J_HOSTID", "mine");
        RankLocation first = discover(Map.of());
        RankLocation firstChosen = discover(chosen);
        link("proc/self/ns/net", Path.of("net:[2]"));

        assertThat(firstChosen.host())
                .isEqualTo(new Host("mine", "mine", "b007", "pid:[1]", "ipc:[1]", "user:[1]", "1001"));
        assertThat(first.host().separation(discover(Map.of()).host()))
                .contains("different hosts or network namespaces of one name");
        assertThat(firstChosen.sharesMemoryWith(discover(chosen))).isTrue();
        assertThat(firstChosen.sharesMemoryWith(discover(Map.of("NCCL4J_HOSTID", "yours"))))
                .isFalse();
    }

    @Test
    void aDeviceHasItsPciePathAndNumaNode() throws IOException {
        link("sys/bus/pci/devices/0000:83:00.0", device(SWITCHED, 1));
        assertThat(new SystemFiles(root).placeOf("0000:83:00.0")).isEqualTo(place(SWITCHED, 1));
        assertThat(new SystemFiles(root).placeOf("0000:84:00.0")).isEqualTo(PciPlace.UNKNOWN);
    }

    @Test
    void portsThatAreUpAreListedWithSpeedAndRdmaDevice() throws IOException {
        Path adapter = device(SWITCHED, 1);
        write("sys/devices/" + SWITCHED + "/net/ib0/type", "32");
        link("sys/class/net/ib0/device", adapter);
        link("sys/class/infiniband/mlx5_0/device", adapter);
        link("sys/class/infiniband/mlx5_1/device", device("pci0000:00/0000:00:04.0", 0));
        link("sys/class/net/eth0/device", device("pci0000:00/0000:00:03.0/virtio0", -1));
        link("sys/class/net/eth1/device", device("pci0000:00/0000:00:05.0", 0));
        write("sys/class/infiniband/rxe0/parent", "eth0");
        networkInterface("lo", "unknown", -1);
        networkInterface("eth0", "up", 25_000);
        networkInterface("eth1", "down", -1);
        networkInterface("ib0", "up", -1);
        networkInterface("veth0", "up", 10_000);
        rdmaPort("mlx5_0", "4: ACTIVE", "200 Gb/sec (4X HDR)");
        rdmaPort("mlx5_1", "4: ACTIVE", "2.5 Gb/sec (1X SDR)");
        rdmaPort("mlx5_2", "1: DOWN", "10 Gb/sec (4X SDR)");
        rdmaPort("rxe0", "4: ACTIVE", "2.5 Gb/sec (1X SDR)");

        assertThat(discover(Map.of()).nics())
                .containsExactly(
                        new Nic("eth0", "rxe0", place("pci0000:00/0000:00:03.0", -1), 25_000),
                        new Nic("ib0", "mlx5_0", place(SWITCHED, 1), 200_000),
                        new Nic("mlx5_1", "mlx5_1", place("pci0000:00/0000:00:04.0", 0), 2_500));
    }

    @Test
    void aContainerWithOnlyAVirtualInterfaceListsThat() throws IOException {
        networkInterface("eth0", "up", 10_000);
        assertThat(discover(Map.of()).nics()).containsExactly(new Nic("eth0", "", PciPlace.UNKNOWN, 10_000));
    }

    @Test
    void thisProcessKnowsItself() {
        RankLocation location = Discovery.ofThisProcess().locate(null);
        assertThat(location.host().name()).isNotEmpty();
        assertThat(location.host().uid()).containsOnlyDigits();
        assertThat(location.sharesProcessWith(RankLocation.fromBytes(
                        Discovery.ofThisProcess().locate(null).toBytes())))
                .isTrue();
    }

    @Test
    @GpuTest
    void aRealGpuIsDescribed() {
        RankLocation location =
                Discovery.ofThisProcess().locate(Driver.devices().getFirst());
        Gpu gpu = location.gpu().orElseThrow();
        assertThat(gpu.uuid()).hasSize(32).isNotEqualTo("0".repeat(32));
        assertThat(gpu.peers()).doesNotContain(gpu.address());
        assertThat(gpu.nvLinks().whyUnknown().isEmpty())
                .as(gpu.nvLinks().whyUnknown())
                .isEqualTo(NativeLibrary.NVML.isAvailable());
        assertThat(gpu.place().path().contains(gpu.address()))
                .isEqualTo(Files.exists(Path.of("/sys/bus/pci/devices", gpu.address())));
        RankLocation again = RankLocation.fromBytes(
                Discovery.ofThisProcess().locate(Driver.devices().getFirst()).toBytes());
        assertThat(new Topology(List.of(location, again)).route(0, 1).kind()).isEqualTo(LinkKind.SAME_GPU);
    }

    private RankLocation discover(Map<String, String> environment) {
        return new Discovery(root, environment).locate(null);
    }

    private static PciPlace place(String path, int numaNode) {
        return new PciPlace(List.of(path.split("/", -1)), numaNode);
    }

    private Path device(String path, int numaNode) throws IOException {
        write("sys/devices/" + path + "/numa_node", String.valueOf(numaNode));
        return root.resolve("sys/devices", path);
    }

    private void networkInterface(String name, String state, int speed) throws IOException {
        write("sys/class/net/" + name + "/operstate", state);
        write("sys/class/net/" + name + "/speed", String.valueOf(speed));
    }

    private void rdmaPort(String device, String state, String rate) throws IOException {
        write("sys/class/infiniband/" + device + "/ports/1/state", state);
        write("sys/class/infiniband/" + device + "/ports/1/rate", rate);
    }

    private void write(String file, String line) throws IOException {
        Files.createDirectories(root.resolve(file).getParent());
        Files.writeString(root.resolve(file), line + "\n");
    }

    private void link(String file, Path target) throws IOException {
        Files.createDirectories(root.resolve(file).getParent());
        Files.deleteIfExists(root.resolve(file));
        Files.createSymbolicLink(root.resolve(file), target);
    }
}
