package io.github.nccl4j.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.job.InjectedFault.Kind;
import io.github.nccl4j.job.InjectedFault.Phase;
import io.github.nccl4j.testing.process.Hosts;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** The seeded fault suite. A lap brings each kind of fault about in each phase; {@code scripts/test-faults} runs many. */
@Tag("slow")
@Tag("faults")
class FaultsTest {
    private static final int LAPS = Integer.getInteger("nccl4j.test.faultLaps", 1);
    private static final long SEED = Long.getLong("nccl4j.test.faultSeed", 1);

    /** With no hosts, the ranks are on loopback. */
    private record Network(String name, String transports, int hosts, boolean ipv6, String plan) {}

    private static final List<Network> NETWORKS = List.of(
            new Network("shared memory", "shm", 0, false, "[SHM, SHM, SHM, SHM]"),
            new Network("sockets", "socket", 0, false, "[SOCKET, SOCKET, SOCKET, SOCKET]"),
            new Network("a mixed plan", "shm,socket", 0, false, "[SHM, SOCKET, SHM, SOCKET]"),
            new Network("four hosts on IPv6", "", 4, true, "[SOCKET, SOCKET, SOCKET, SOCKET]"),
            new Network("two hosts on IPv4", "", 2, false, "[SHM, SOCKET, SHM, SOCKET]"));

    private final List<FaultCluster.Outcome> outcomes = new CopyOnWriteArrayList<>();

    /** The networks run at the same time, as they mostly wait for timeouts. */
    @TestFactory
    Stream<DynamicTest> survivorsNameTheLostRankCarryOnAndLeakNothing(@TempDir Path scratch) {
        List<DynamicTest> tests = new ArrayList<>();
        for (Network network : NETWORKS) {
            CompletableFuture<Throwable> thrown = CompletableFuture.runAsync(
                            () -> run(network, scratch), task -> new Thread(task).start())
                    .handle((_, wrapped) -> wrapped == null ? null : wrapped.getCause());
            tests.add(DynamicTest.dynamicTest(network.name(), () -> {
                if (thrown.join() != null) {
                    throw thrown.join();
                }
            }));
        }
        return tests.stream().onClose(this::report);
    }

    private void run(Network network, Path scratch) {
        try (Hosts hosts = network.hosts() == 0 ? null : new Hosts(network.hosts(), network.ipv6());
                FaultCluster cluster = new FaultCluster(
                        network.transports(), hosts, FaultCluster.SIZE / Math.max(1, network.hosts()), scratch)) {
            assertThat(cluster.start()).isEqualTo(network.plan());
            for (InjectedFault fault : faults(network)) {
                try {
                    outcomes.add(cluster.inject(fault));
                } catch (AssertionError e) {
                    throw new AssertionError(
                            network.name() + ", seed " + SEED + ", " + fault + ": " + e.getMessage(), e);
                }
            }
        }
    }

    private static List<InjectedFault> faults(Network network) {
        Random random = new Random(SEED * NETWORKS.size() + NETWORKS.indexOf(network));
        // Every cut takes a timeout to find, but a kill does not.
        int laps = network.hosts() == 0 ? LAPS : LAPS / 2 + 1;
        List<InjectedFault> faults = new ArrayList<>();
        for (Kind kind : network.hosts() == 0 ? List.of(Kind.KILL, Kind.STOP) : List.of(Kind.DROP, Kind.UNPLUG)) {
            for (Phase phase : Phase.values()) {
                int first = random.nextInt(FaultCluster.SIZE);
                for (int lap = 0; lap < laps; lap++) {
                    faults.add(new InjectedFault(
                            kind, phase, (first + lap) % FaultCluster.SIZE, random.nextDouble(), random.nextBoolean()));
                }
            }
        }
        Collections.shuffle(faults, random);
        return faults;
    }

    private void report() {
        System.out.println(outcomes.size() + " faults survived, with seed " + SEED);
        System.out.println("kind    phase     faults  in phase  median s  longest s");
        for (Kind kind : Kind.values()) {
            for (Phase phase : Phase.values()) {
                List<FaultCluster.Outcome> some = outcomes.stream()
                        .filter(each ->
                                each.fault().kind() == kind && each.fault().phase() == phase)
                        .toList();
                List<Duration> times = some.stream()
                        .map(FaultCluster.Outcome::detectedAfter)
                        .filter(Objects::nonNull)
                        .sorted()
                        .toList();
                System.out.printf(
                        Locale.ROOT,
                        "%-7s %-9s %6d %9d %9.2f %10.2f%n",
                        kind,
                        phase,
                        some.size(),
                        some.stream().filter(FaultCluster.Outcome::inPhase).count(),
                        times.isEmpty()
                                ? Double.NaN
                                : times.get(times.size() / 2).toMillis() / 1e3,
                        times.isEmpty() ? Double.NaN : times.getLast().toMillis() / 1e3);
            }
        }
    }
}
