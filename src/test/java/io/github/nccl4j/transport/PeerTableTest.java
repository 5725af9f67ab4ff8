package io.github.nccl4j.transport;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.testing.Elements;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.process.ChildProcess;
import io.github.nccl4j.testing.process.ProcessJob;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How a rank makes its connections for messages, and what happens if it or a peer cannot. */
class PeerTableTest {
    private static final Config CONFIG = Config.builder()
            .memory(MemoryKind.HOST)
            .timeout(Duration.ofSeconds(30))
            .build();

    @ParameterizedTest
    @CsvSource({"shm, 24, 1", "socket, 6, 2"})
    void aRanksThreadsDoNotGrowWithItsPeersAndEndWithIt(String transport, int size, int threadsPerRank) {
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        try (LocalRanks ranks = Communicator.initAll(
                size, CONFIG.toBuilder().transports(transport).build())) {
            ranks.run(comm -> {
                try (Buffer out = comm.allocate(DataType.INT32, size);
                        Buffer in = comm.allocate(DataType.INT32, size)) {
                    out.copyFrom(IntStream.range(0, size)
                            .map(to -> 100 * comm.rank() + to)
                            .toArray());
                    comm.allToAll(out, in);
                    int[] got = new int[size];
                    in.copyTo(got);
                    assertThat(got)
                            .isEqualTo(IntStream.range(0, size)
                                    .map(from -> 100 * from + comm.rank())
                                    .toArray());
                }
            });
            assertThat(connectionThreads(before)).hasSize(size * threadsPerRank);
        }
        Eventually.await("the threads' end", () -> connectionThreads(before).isEmpty());
    }

    private static List<Thread> connectionThreads(Set<Thread> before) {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> !before.contains(thread) && thread.getName().matches("nccl4j-(connector|proxy)-.*"))
                .toList();
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(strings = {"interrupt", "abort", "close"})
    void aStoppedPeerHoldsUpNoOtherAndTheWaitForItCanBeEnded(String how) {
        try (ProcessJob job = ProcessJob.running(3, _ -> Map.of(), StoppedPeer.class, how)) {
            job.all().forEach(rank -> rank.awaitOutput("ready"));
            job.get(1).signal("STOP");
            job.get(0).tell("wait for rank 1");
            job.get(0).awaitOutput("waiting");
            job.get(2).tell("send to rank 0");
            job.get(2).awaitOutput("sent");
            job.get(0).tell("end the wait");
            assertThat(job.succeed(0)).contains("ABORTED [0]");
        }
    }

    static final class StoppedPeer {
        public static void main(String[] arguments) throws Exception {
            BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
            Communicator comm = Communicator.fromEnvironment(CONFIG);
            Buffer buffer = comm.allocate(DataType.INT32, 1);
            System.out.println("ready");
            in.readLine();
            if (comm.rank() == 2) {
                comm.send(buffer, 0);
                System.out.println("sent");
                in.readLine();
                return;
            }
            Thread waiter = Thread.ofPlatform().start(() -> report(() -> comm.send(buffer, 1)));
            Eventually.pause(Duration.ofMillis(300));
            System.out.println("waiting");
            in.readLine();
            switch (arguments[0]) {
                case "interrupt" -> waiter.interrupt();
                case "abort" -> comm.abort();
                default -> comm.close();
            }
            Runtime.getRuntime().halt(waiter.join(Duration.ofSeconds(20)) ? 0 : 1);
        }
    }

    /** Even root gets no thread once the address space has no room for its stack. */
    @Test
    void aRankThatGetsNoThreadForItsProxyIsBlamed() throws IOException {
        List<String> command =
                ChildProcess.command(List.of(ChildProcess.NATIVE_ACCESS, "-Xss1g"), LateProxy.class.getName());
        try (ChildProcess child = ChildProcess.start(Map.of(), command)) {
            child.awaitOutput("ready");
            long pid = child.process().pid();
            long usedBytes = Files.readAllLines(Path.of("/proc/" + pid + "/status")).stream()
                    .filter(line -> line.startsWith("VmSize:"))
                    .mapToLong(line -> 1024 * Long.parseLong(line.replaceAll("\\D", "")))
                    .sum();
            ChildProcess.Outcome limited = ChildProcess.run(
                    Map.of(), List.of("prlimit", "--pid", "" + pid, "--as=" + (usedBytes + (512 << 20))));
            assertThat(limited.status()).as(limited.output()).isZero();
            child.tell("send");
            assertThat(child.await().output()).contains("SYSTEM [2]", "cannot start the thread nccl4j-proxy-2");
        }
    }

    /** No edge of rank 2's in the ring needs a proxy, but that from rank 0 does. */
    static final class LateProxy {
        public static void main(String[] arguments) throws IOException {
            LocalRanks ranks = Communicator.initAll(
                    4,
                    CONFIG.toBuilder().transports("socket", "shm", "shm", "shm").build());
            Buffer buffer = ranks.get(0).allocate(DataType.INT32, 1 << 20);
            System.out.println("ready");
            System.in.read();
            try {
                // The C library may have kept the stacks of threads that have ended.
                for (int i = 0; i < 16; i++) {
                    Thread.ofPlatform().start(() -> Eventually.pause(CONFIG.timeout()));
                }
            } catch (OutOfMemoryError noneLeft) {
                // As wanted.
            }
            report(() -> ranks.get(0).send(buffer, 2));
            Runtime.getRuntime().halt(0);
        }
    }

    /** Which of the two it is depends on whether the heap is full just as the peer's message is read. */
    @Tag("slow")
    @ParameterizedTest
    @ValueSource(strings = {"shm", "socket"})
    void aRankWhoseHeapIsFullWhenAPeerConnectsIsBlamedOrConnectsAfterwards(String transport) {
        Map<String, String> variables = Map.of("NCCL4J_TRANSPORT", transport, "JDK_JAVA_OPTIONS", "-Xmx32m");
        try (ProcessJob job = ProcessJob.running(2, _ -> variables, FullHeap.class)) {
            assertThat(job.succeed(0))
                    .as("rank 1 printed: %s", job.get(1).output())
                    .containsAnyOf("SYSTEM [1]", "received 7");
        }
    }

    static final class FullHeap {
        private static Object @Nullable [] ballast;

        public static void main(String[] arguments) {
            Communicator comm = Communicator.fromEnvironment(CONFIG);
            Buffer buffer = comm.allocate(DataType.INT32, 1);
            comm.barrier();
            if (comm.rank() == 0) {
                Eventually.pause(Duration.ofSeconds(1));
                report(() -> {
                    comm.recv(buffer, 1);
                    System.out.println("received " + Elements.read(buffer)[0]);
                });
                Runtime.getRuntime().halt(0);
            }
            buffer.copyFrom(new int[] {7});
            for (long end = System.nanoTime() + 3_000_000_000L; System.nanoTime() < end; ) {
                for (int size = 1 << 16; size > 0; size /= 16) {
                    fill(size);
                }
            }
            ballast = null;
            report(() -> comm.send(buffer, 0));
            Eventually.pause(CONFIG.timeout());
        }

        private static void fill(int size) {
            try {
                while (true) {
                    Object[] more = new Object[size];
                    more[0] = ballast;
                    ballast = more;
                }
            } catch (OutOfMemoryError full) {
                // As wanted.
            }
        }
    }

    private static void report(Runnable call) {
        try {
            call.run();
        } catch (CommunicationException e) {
            System.out.println(e.reason() + " " + e.ranks() + ": " + e.getMessage());
        }
    }
}
