package io.github.nccl4j.topology;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntBinaryOperator;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Described machines. GPUs 2k and 2k+1 share a PCIe switch, and GPUs 4k to 4k+3 a socket. */
final class Machines {
    static final NvLinks NO_NVLINKS = new NvLinks(Map.of(), 0, "");

    /** How many NVLinks join each pair of a DGX-1's V100s. */
    private static final List<String> CUBE_MESH =
            List.of("01122000", "10210200", "12020010", "21200001", "20000112", "02001021", "00101202", "00012120");

    private Machines() {}

    static Host host(String name) {
        return new Host(name, name, "boot-" + name, "pid:[1]", "ipc:[2]", "user:[3]", "1000");
    }

    static RankLocation hostOnly(Host host, long pid) {
        return new RankLocation(host, pid, pid, Optional.empty(), List.of());
    }

    static RankLocation location(String host, Gpu gpu, Nic... nics) {
        return new RankLocation(host(host), 1, gpu.hashCode(), Optional.of(gpu), List.of(nics));
    }

    static String address(int gpu) {
        return "0000:%02x:00.0".formatted(0x40 + gpu);
    }

    static PciPlace place(int gpu) {
        return new PciPlace(
                List.of("pci0000:0" + gpu / 4, "0000:00:%02x.0".formatted(gpu / 2), "0000:10:00.0", address(gpu)),
                gpu / 4);
    }

    static Gpu gpu(int gpu, IntStream peers, NvLinks nvLinks) {
        Set<String> addresses =
                peers.filter(peer -> peer != gpu).mapToObj(Machines::address).collect(Collectors.toSet());
        return new Gpu("uuid-" + gpu, address(gpu), place(gpu), addresses, nvLinks);
    }

    static Gpu onNvSwitch(int gpu) {
        return gpu(gpu, IntStream.range(0, 8), new NvLinks(Map.of(), 18, ""));
    }

    static Gpu onPcie(int gpu) {
        return gpu(gpu, IntStream.range(0, 32), NO_NVLINKS);
    }

    static Gpu onCubeMesh(int gpu) {
        return meshed(gpu, IntStream.range(0, 8), (a, b) -> CUBE_MESH.get(a).charAt(b) - '0');
    }

    static Gpu meshed(int gpu, IntStream peers, IntBinaryOperator nvLinks) {
        Map<String, Integer> direct = new HashMap<>();
        for (int other = 0; other < 8; other++) {
            if (other != gpu && nvLinks.applyAsInt(gpu, other) > 0) {
                direct.put(address(other), nvLinks.applyAsInt(gpu, other));
            }
        }
        return gpu(gpu, peers, new NvLinks(direct, 0, ""));
    }

    static Topology ranks(int count, IntFunction<RankLocation> location) {
        return new Topology(IntStream.range(0, count).mapToObj(location).toList());
    }
}
