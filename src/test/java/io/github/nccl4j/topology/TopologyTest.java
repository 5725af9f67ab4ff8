package io.github.nccl4j.topology;

import static io.github.nccl4j.topology.LinkKind.ACROSS_SOCKETS;
import static io.github.nccl4j.topology.LinkKind.HOST_BRIDGE;
import static io.github.nccl4j.topology.LinkKind.HOST_MEMORY;
import static io.github.nccl4j.topology.LinkKind.NETWORK;
import static io.github.nccl4j.topology.LinkKind.NVLINK;
import static io.github.nccl4j.topology.LinkKind.NVSWITCH;
import static io.github.nccl4j.topology.LinkKind.PCIE_SWITCH;
import static io.github.nccl4j.topology.LinkKind.SAME_GPU;
import static io.github.nccl4j.topology.Machines.gpu;
import static io.github.nccl4j.topology.Machines.host;
import static io.github.nccl4j.topology.Machines.hostOnly;
import static io.github.nccl4j.topology.Machines.location;
import static io.github.nccl4j.topology.Machines.onCubeMesh;
import static io.github.nccl4j.topology.Machines.onNvSwitch;
import static io.github.nccl4j.topology.Machines.onPcie;
import static io.github.nccl4j.topology.Machines.place;
import static io.github.nccl4j.topology.Machines.ranks;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TopologyTest {
    @Test
    void ranksOnHostMemoryKeepTheirOrderEvenWhereAMatrixOfTheirLinksWouldFitNoHeap() {
        int size = 1 << 17;
        assertThat(ranks(size, rank -> hostOnly(host("a"), rank)).ringOrder())
                .isEqualTo(IntStream.range(0, size).boxed().toList());
    }

    @Test
    void eightGpusOnNvSwitchKeepRankOrder() {
        Topology topology = ranks(8, rank -> location("a", onNvSwitch(rank)));
        assertThat(topology.ringOrder()).containsExactly(0, 1, 2, 3, 4, 5, 6, 7);
        assertThat(edges(topology)).containsOnly(new Route(NVSWITCH, "18 NVLinks through NVSwitch"));
    }

    @Test
    void aCubeMeshIsTouredOnItsDoubleLinks() {
        Topology topology = ranks(8, rank -> location("a", onCubeMesh(rank)));
        assertThat(edges(topology)).containsOnly(new Route(NVLINK, "2 NVLinks"));
        assertThat(topology.route(0, 1)).isEqualTo(new Route(NVLINK, "1 NVLink"));
        assertThat(topology.route(0, 5)).isEqualTo(new Route(ACROSS_SOCKETS, "peer access from NUMA node 0 to 1"));
    }

    @Test
    void ranksThatShareGpusStayTogether() {
        assertThat(kinds(ranks(16, rank -> location("a", onCubeMesh(rank % 8)))))
                .isEqualTo(Map.of(SAME_GPU, 8L, NVLINK, 8L));
    }

    @Test
    void aTwoSocketBoxIsCrossedTwiceWhateverTheRankOrder() {
        assertThat(kinds(ranks(8, rank -> location("a", onPcie(rank * 3 % 8)))))
                .isEqualTo(Map.of(PCIE_SWITCH, 4L, HOST_BRIDGE, 2L, ACROSS_SOCKETS, 2L));
    }

    @Test
    void aBoxTooLargeForTheExactSearchStillFollowsItsPcieTree() {
        assertThat(kinds(ranks(32, rank -> location("a", onPcie(rank * 13 % 32)))))
                .isEqualTo(Map.of(PCIE_SWITCH, 16L, HOST_BRIDGE, 8L, ACROSS_SOCKETS, 8L));
    }

    @Test
    void interleavedRanksAreGroupedByHost() {
        Topology topology = ranks(8, rank -> location("host" + rank % 2, onNvSwitch(rank / 2)));
        assertThat(topology.ringOrder()).containsExactly(0, 2, 4, 6, 1, 3, 5, 7);
        assertThat(topology.route(6, 1)).isEqualTo(new Route(NETWORK, "different hosts"));
    }

    @Test
    void aThousandInterleavedRanksEnterEachHostOnce() {
        assertThat(kinds(ranks(1024, rank -> location("host" + rank % 128, onCubeMesh(rank / 128)))))
                .isEqualTo(Map.of(NETWORK, 128L, NVLINK, 896L));
    }

    @Test
    void hostOnlyRanksShareMemoryInRankOrder() {
        Topology topology = ranks(256, rank -> hostOnly(host("a"), rank / 2));
        assertThat(topology.ringOrder()).hasSize(256).isSorted();
        assertThat(topology.route(0, 1)).isEqualTo(new Route(HOST_MEMORY, "host memory in one process"));
        assertThat(topology.route(1, 2)).isEqualTo(new Route(HOST_MEMORY, "host memory on one host"));
    }

    @ParameterizedTest
    @CsvSource({
        "other, pid:[1], ipc:[2], user:[3], 1000, different kernels",
        "boot-a, pid:[9], ipc:[2], user:[3], 1000, different pid namespaces",
        "boot-a, pid:[1], ipc:[9], user:[3], 1000, different IPC namespaces",
        "boot-a, pid:[1], ipc:[2], user:[9], 1000, different user namespaces",
        "boot-a, pid:[1], ipc:[2], user:[3], 1001, different users"
    })
    void ranksThatCannotShareMemoryUseTheNetwork(
            String boot, String pid, String ipc, String user, String uid, String reason) {
        Host apart = new Host("a", "a", boot, pid, ipc, user, uid);
        Topology topology = ranks(4, rank -> hostOnly(rank % 2 == 0 ? host("a") : apart, 1));
        assertThat(topology.route(0, 1).reason()).endsWith(reason);
        assertThat(kinds(topology)).isEqualTo(Map.of(NETWORK, 2L, HOST_MEMORY, 2L));
    }

    @Test
    void peerAccessInOneDirectionIsNotEnoughAndMissingNvmlIsStated() {
        Gpu blind = gpu(1, IntStream.empty(), NvLinks.unknown("no NVML"));
        Topology topology = new Topology(List.of(location("a", onPcie(0)), location("a", blind)));
        assertThat(edges(topology)).allSatisfy(route -> {
            assertThat(route.kind()).isEqualTo(HOST_MEMORY);
            assertThat(route.reason()).contains("no peer access", "NVLink not checked: no NVML");
        });
    }

    @Test
    void migInstancesAreNotTheSameGpu() {
        Topology topology = ranks(
                2,
                rank -> location(
                        "a", new Gpu("mig-" + rank, Machines.address(0), place(0), Set.of(), Machines.NO_NVLINKS)));
        assertThat(topology.route(0, 1))
                .isEqualTo(new Route(HOST_MEMORY, "MIG instances of one GPU have no peer access"));
    }

    @Test
    void theNearestNicDoesRdmaIfAnyDoesAndEqualOnesAreSharedOut() {
        Nic[] nics = {
            new Nic("eth0", "", place(4), 400_000),
            new Nic("ib0", "mlx5_0", place(0), 200_000),
            new Nic("ib1", "mlx5_1", place(0), 200_000),
            new Nic("ib2", "mlx5_2", place(2), 100_000)
        };
        Topology topology = ranks(5, rank -> location("a", onPcie(rank), nics));
        assertThat(IntStream.range(0, 5)
                        .mapToObj(
                                rank -> topology.nearestNic(rank).orElseThrow().name()))
                .containsExactly("ib0", "ib1", "ib2", "ib2", "ib0");
        assertThat(ranks(1, _ -> hostOnly(host("a"), 1)).nearestNic(0)).isEmpty();
    }

    @Test
    void theRingEntersAndLeavesAHostBesideItsNic() {
        Nic nic = new Nic("ib0", "mlx5_0", place(2), 200_000);
        Topology topology = ranks(8, rank -> location("host" + rank / 4, onNvSwitch(rank % 4), nic));
        assertThat(topology.ringOrder()).containsExactly(0, 1, 3, 6, 4, 5, 7, 2);
    }

    @Test
    void noOrderOfASmallRandomJobIsBetter() {
        Random random = new Random(4);
        for (int round = 0; round < 150; round++) {
            int[] wiring = random.ints(64, -3, 3).toArray();
            int hosts = 1 + random.nextInt(3);
            Topology topology = ranks(1 + random.nextInt(7), _ -> {
                IntStream peers = IntStream.range(0, 8).filter(_ -> random.nextInt(8) > 0);
                Gpu gpu = Machines.meshed(random.nextInt(8), peers, (a, b) -> wiring[8 * a + b]);
                return location("host" + random.nextInt(hosts), gpu);
            });
            List<Integer> order = topology.ringOrder();
            assertThat(order.stream().sorted())
                    .isEqualTo(IntStream.range(0, topology.locations().size())
                            .boxed()
                            .toList());
            assertThat(cost(topology, order))
                    .as("round %d", round)
                    .isEqualTo(leastCost(topology, new ArrayList<>(order), 1));
        }
    }

    private static long leastCost(Topology topology, List<Integer> order, int fixed) {
        long least = cost(topology, order);
        for (int i = fixed; i < order.size(); i++) {
            Collections.swap(order, fixed, i);
            least = Math.min(least, leastCost(topology, order, fixed + 1));
            Collections.swap(order, fixed, i);
        }
        return least;
    }

    private static long cost(Topology topology, List<Integer> order) {
        List<RankLocation> locations =
                order.stream().map(topology.locations()::get).toList();
        return IntStream.range(0, locations.size())
                .mapToLong(i -> LinkSelector.cost(locations.get(i), locations.get((i + 1) % locations.size())))
                .sum();
    }

    private static List<Route> edges(Topology topology) {
        List<Integer> order = topology.ringOrder();
        assertThat(Set.copyOf(order)).hasSameSizeAs(topology.locations());
        return IntStream.range(0, order.size())
                .mapToObj(i -> topology.route(order.get(i), order.get((i + 1) % order.size())))
                .toList();
    }

    private static Map<LinkKind, Long> kinds(Topology topology) {
        return edges(topology).stream().collect(Collectors.groupingBy(Route::kind, Collectors.counting()));
    }
}
