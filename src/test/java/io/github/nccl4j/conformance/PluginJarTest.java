package io.github.nccl4j.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.Group;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Send;
import io.github.nccl4j.testing.process.ChildProcess;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.spi.ToolProvider;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A transport and a tuner, each compiled as a module into a jar of its own, serve two processes. */
class PluginJarTest {
    private static final Path EXAMPLE = Path.of("conformance/example/src/main");

    @TempDir
    static Path work;

    private static String plugins;

    @BeforeAll
    static void buildTheJars() throws IOException, URISyntaxException {
        Path tuner = Files.createDirectories(work.resolve("tuner/java"));
        Files.writeString(tuner.resolve("module-info.java"), """
                module thin { requires io.github.nccl4j; provides io.github.nccl4j.spi.Tuner with thin.Thin; }
                """);
        Files.writeString(tuner.resolve("Thin.java"), """
                package thin;

                public class Thin implements io.github.nccl4j.spi.Tuner {
                    public String name() { return "thin"; }
                    public Advisor opened(Rank rank) { return (collective, bytes) -> new Choice(0, 0, 1024); }
                }
                """);
        Path services = Files.createDirectories(work.resolve("tuner/resources/META-INF/services"));
        Files.writeString(services.resolve("io.github.nccl4j.spi.Tuner"), "thin.Thin");
        Files.writeString(work.resolve("log.properties"), """
                handlers = java.util.logging.ConsoleHandler
                java.util.logging.ConsoleHandler.level = FINE
                example.net.level = FINE
                """);
        plugins = jar(EXAMPLE, "plain-tcp") + ":" + jar(work.resolve("tuner"), "thin");
    }

    private static String jar(Path project, String name) throws IOException, URISyntaxException {
        String classes = work.resolve(name).toString();
        String jar = classes + ".jar";
        try (Stream<String> sources =
                Files.walk(project.resolve("java")).map(Path::toString).filter(file -> file.endsWith(".java"))) {
            tool(
                    "javac",
                    Stream.concat(Stream.of("-p", home(Communicator.class), "-d", classes), sources)
                            .toArray(String[]::new));
        }
        tool(
                "jar",
                "cf",
                jar,
                "-C",
                classes,
                ".",
                "-C",
                project.resolve("resources").toString(),
                ".");
        return jar;
    }

    private static void tool(String name, String... arguments) {
        StringWriter said = new StringWriter();
        int status =
                ToolProvider.findFirst(name).orElseThrow().run(new PrintWriter(said), new PrintWriter(said), arguments);
        assertThat(status).as(said.toString()).isZero();
    }

    private static String home(Class<?> type) throws URISyntaxException {
        return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI())
                .toString();
    }

    @ParameterizedTest(name = "modules: {0}")
    @ValueSource(booleans = {false, true})
    @Tag("slow")
    void bothAreFoundByNameAndServeACollectiveAndMessages(boolean modules) throws URISyntaxException {
        String path = home(Communicator.class) + ":" + plugins;
        ChildProcess.Outcome outcome = launch(
                modules
                        ? List.of(
                                "--enable-native-access=io.github.nccl4j",
                                "-p",
                                path,
                                "--add-modules",
                                "io.github.nccl4j",
                                "-cp",
                                home(Rank.class))
                        : List.of(ChildProcess.NATIVE_ACCESS, "-cp", path + ":" + home(Rank.class)));
        assertThat(outcome.status()).as(outcome.output()).isZero();
        assertThat(outcome.output().lines())
                .filteredOn(line -> line.endsWith("right over PLAIN-TCP, in a module: " + modules))
                .hasSize(2);
        // The AllReduce goes in the tuner's slices, and each rank's message on an edge of its own.
        for (String traffic : List.of("sent 262144 bytes in 256 steps", "sent 100000 bytes", "received 100000 bytes")) {
            assertThat(outcome.output().lines())
                    .filteredOn(line -> line.contains(traffic))
                    .as(outcome.output())
                    .hasSize(2);
        }
    }

    @Test
    void withoutTheJarTheNameIsRefused() throws URISyntaxException {
        String tunerOnly = plugins.substring(plugins.indexOf(':'));
        ChildProcess.Outcome outcome = launch(List.of(
                ChildProcess.NATIVE_ACCESS, "-cp", home(Communicator.class) + ":" + home(Rank.class) + tunerOnly));
        assertThat(outcome.status()).isNotZero();
        assertThat(outcome.output()).contains("plain-tcp", "knows no such transport");
    }

    private static ChildProcess.Outcome launch(List<String> options) {
        List<String> command = new ArrayList<>(ChildProcess.command(
                List.of(ChildProcess.NATIVE_ACCESS), "io.github.nccl4j.cli.Main", "run", "-n", "2"));
        command.add(command.getFirst());
        command.add("-Djava.util.logging.config.file=" + work.resolve("log.properties"));
        command.addAll(options);
        command.add(Rank.class.getName());
        return ChildProcess.run(Map.of("NCCL4J_TRANSPORT", "plain-tcp", "NCCL4J_TUNER", "thin"), command);
    }

    /** A user's program. */
    public static final class Rank {
        private static final int COUNT = 65_536;
        private static final int MESSAGE = 25_000;

        private Rank() {}

        public static void main(String[] arguments) {
            Config config = Config.builder()
                    .memory(MemoryKind.HOST)
                    .timeout(Duration.ofMinutes(1))
                    .build();
            try (Communicator comm = Communicator.fromEnvironment(config);
                    Buffer ours = comm.allocate(DataType.INT32, COUNT);
                    Buffer sums = comm.allocate(DataType.INT32, COUNT);
                    Buffer theirs = comm.allocate(DataType.INT32, MESSAGE)) {
                int peer = 1 - comm.rank();
                ours.copyFrom(IntStream.range(0, COUNT)
                        .map(i -> i * (1 + comm.rank()))
                        .toArray());
                comm.allReduce(ours, sums, ReduceOp.SUM);
                new Group()
                        .add(comm, new Send(ours.slice(0, MESSAGE), peer))
                        .add(comm, new Recv(theirs, peer))
                        .run();
                boolean right = countsBy(sums, 3) && countsBy(theirs, 1 + peer);
                System.out.println((right ? "right" : "wrong") + " over "
                        + comm.plan().edges().getFirst().transport() + ", in a module: "
                        + Communicator.class.getModule().isNamed());
            }
        }

        private static boolean countsBy(Buffer buffer, int step) {
            int[] values = new int[(int) buffer.count()];
            buffer.copyTo(values);
            return IntStream.range(0, values.length).allMatch(i -> values[i] == i * step);
        }
    }
}
