package io.github.nccl4j.profile;

import static io.github.nccl4j.profile.ProfilerTest.onHost;
import static io.github.nccl4j.profile.ProfilerTest.reduce;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.assertj.core.api.Assertions.withinPercentage;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.profile.RecordingProfiler.Heard;
import io.github.nccl4j.spi.Profiler.Run;
import io.github.nccl4j.testing.Eventually;
import io.github.nccl4j.testing.process.ChildProcess;
import io.github.nccl4j.testing.process.ProcessJob;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Reads back what each built-in profiler wrote, and holds it against what a plugin heard of the same run. */
class BuiltInsTest {
    private static final ObjectMapper JSON = new ObjectMapper();

    private final RecordingProfiler listener = new RecordingProfiler();

    @TempDir
    Path directory;

    private Config.Builder with(String... profilers) {
        return onHost().profilers(profilers).profileDirectory(directory).plugin(listener);
    }

    /** On three ranks: five calls of 4,000 bytes, two of 40,000, and on rank 0 one that an abort ends. */
    private Heard runAndFail(Config.Builder config) {
        try (LocalRanks ranks = Communicator.initAll(3, config.build());
                Buffer buffer = ranks.get(0).allocate(DataType.FLOAT32, 1000)) {
            ranks.run(comm -> {
                reduce(comm, 5, 1000);
                reduce(comm, 2, 10_000);
            });
            Request stuck = ranks.get(0).start(new AllReduce(buffer, buffer, ReduceOp.SUM));
            listener.awaitStarted(0, 8);
            ranks.get(1).abort();
            assertThatThrownBy(stuck::await).isInstanceOf(CommunicationException.class);
        }
        // A close waits for the profilers too, but on a loaded machine not for long enough.
        Heard heard = listener.closed(0);
        Eventually.await(
                "the profilers to finish",
                () -> Thread.getAllStackTraces().keySet().stream()
                        .noneMatch(thread -> thread.getName().equals("nccl4j-profiler")));
        return heard;
    }

    @Test
    void theInspectorWritesALineForEachOperation() {
        Heard heard = runAndFail(with("inspector"));
        List<JsonNode> lines = lines(directory.resolve("inspector-" + heard.rank.communicator() + "-0.jsonl"));

        assertThat(files()).hasSize(3);
        assertThat(lines).allMatch(line -> line.get("version").asInt() == 1);
        assertThat(lines.getFirst().get("ranks").asInt()).isEqualTo(3);
        assertThat(lines.getLast().get("event").asText()).isEqualTo("closed");
        assertThat(where(lines, "event", "failed").getFirst().get("message").asText())
                .contains("rank 1 aborted");
        List<JsonNode> operations = where(lines, "event", "operation");
        assertThat(operations)
                .extracting(
                        line -> line.get("number").asLong(),
                        line -> line.get("start_ns").asLong(),
                        line -> line.get("time_ns").asLong())
                .containsExactlyElementsOf(heard.runs.stream()
                        .map(run -> tuple(run.call().number(), run.startNanos(), run.nanos()))
                        .toList());
        JsonNode first = operations.getFirst();
        double algbw = 4000 / first.get("time_ns").asDouble();
        assertThat(first.toString())
                .contains("\"operation\":\"allReduce\"", "\"op\":\"MAX\"", "\"type\":\"FLOAT32\"", "\"bytes\":4000");
        assertThat(first.get("algbw_gb_s").asDouble()).isCloseTo(algbw, withinPercentage(1e-6));
        assertThat(first.get("busbw_gb_s").asDouble()).isCloseTo(algbw * 4 / 3, withinPercentage(1e-6));
        assertThat(operations.getLast().get("state").asText()).isEqualTo("failed");
        assertThat(operations.getLast().has("busbw_gb_s")).isFalse();
    }

    @Test
    void filesAreWrittenWhileTheJobRuns() {
        Config config = with("inspector", "prometheus", "trace").build();
        try (LocalRanks ranks = Communicator.initAll(1, config)) {
            reduce(ranks.getFirst(), 1, 8);
            Eventually.await(
                    "three files that tell of the call",
                    () -> files().stream()
                                    .filter(file -> !file.toString().endsWith(".tmp"))
                                    .filter(file -> read(file).contains("\"allReduce\""))
                                    .count()
                            == 3);
        }
    }

    @Test
    void prometheusMetricsAddUpTheCompletedOperationsBySize() {
        Heard heard = runAndFail(with("prometheus"));
        String rank = "communicator=\"" + heard.rank.communicator() + "\",rank=\"0\"";
        Map<String, Double> samples = read(directory.resolve("nccl4j-" + heard.rank.communicator() + "-0.prom"))
                .lines()
                .filter(line -> !line.startsWith("#"))
                .map(line -> line.replace(rank, "").split(" ", -1))
                .collect(toMap(words -> words[0], words -> Double.valueOf(words[1])));

        String small = "{,operation=\"allReduce\",size=\"4096\"}";
        String large = "{,operation=\"allReduce\",size=\"65536\"}";
        assertThat(files()).hasSize(3);
        assertThat(samples)
                .containsEntry("nccl4j_operations_total" + small, 5.0)
                .containsEntry("nccl4j_operations_total" + large, 2.0)
                .containsEntry("nccl4j_operation_bytes_total" + small, 20_000.0)
                .containsEntry(
                        "nccl4j_operation_seconds_total" + small,
                        heard.runs.stream().limit(5).mapToLong(Run::nanos).sum() / 1e9)
                .containsEntry("nccl4j_communicator_failed{}", 1.0)
                .containsEntry("nccl4j_communicator_open{}", 0.0);
        assertThat(samples.get("nccl4j_operation_bus_bytes_total" + large))
                .isCloseTo(80_000 * 4 / 3.0, withinPercentage(1e-6));
        List<Double> algbws = heard.runs.subList(5, 7).stream()
                .map(run -> run.algbw() * 1e9)
                .sorted()
                .toList();
        double algbw = samples.get("nccl4j_algbw_bytes_per_second" + large);
        assertThat(algbw).isBetween(algbws.getFirst() * 0.999, algbws.getLast() * 1.001);
        assertThat(samples.get("nccl4j_busbw_bytes_per_second" + large))
                .isCloseTo(algbw * 4 / 3, withinPercentage(1e-6));
    }

    @Test
    void promtoolAcceptsTheMetrics() throws IOException {
        String promtool = System.getenv("NCCL4J_TEST_PROMTOOL");
        assumeTrue(promtool != null, "needs NCCL4J_TEST_PROMTOOL to name a promtool, as scripts/install-promtool does");
        runAndFail(with("prometheus"));
        assertThat(files()).hasSize(3);
        for (Path file : files()) {
            assertThat(lint(promtool, file)).isEqualTo(new ChildProcess.Outcome(0, ""));
        }
        Path spoilt = files().getFirst();
        Files.writeString(spoilt, read(spoilt).replace("_total", ""));
        assertThat(lint(promtool, spoilt).status()).isNotZero();
    }

    private static ChildProcess.Outcome lint(String promtool, Path file) {
        return ChildProcess.run(
                Map.of(), List.of("sh", "-c", "\"$0\" check metrics <\"$1\"", promtool, file.toString()));
    }

    @Test
    void theJdkReadsTheRecordingBack() throws IOException {
        Path file = directory.resolve("job.jfr");
        Heard heard;
        try (Recording recording = new Recording()) {
            recording.start();
            heard = runAndFail(with("jfr").transports("socket"));
            recording.stop();
            recording.dump(file);
        }
        Map<String, List<RecordedEvent>> events = RecordingFile.readAllEvents(file).stream()
                .filter(event -> event.getEventType().getName().startsWith("nccl4j."))
                .filter(event ->
                        event.getString("communicator").equals(heard.rank.communicator()) && event.getInt("rank") == 0)
                .sorted(Comparator.comparing(RecordedEvent::getStartTime))
                .collect(groupingBy(event -> event.getEventType().getName()));

        assertThat(events.get("nccl4j.Communicator"))
                .extracting(event -> event.getString("state"), event -> event.getString("failure"))
                .containsExactly(
                        tuple("opened", null),
                        tuple("failed", heard.failures.getFirst().getMessage()),
                        tuple("closed", null));
        assertThat(events.get("nccl4j.Operation"))
                .extracting(
                        event -> event.getLong("number"),
                        event -> event.getLong("bytes"),
                        event -> event.getLong("enqueueNanos")
                                + event.getDuration("queueTime").toNanos(),
                        event -> event.getDuration("runTime").toNanos(),
                        event -> event.getLong("busbw"))
                .containsExactlyInAnyOrderElementsOf(heard.runs.stream()
                        .map(run -> tuple(
                                run.call().number(),
                                run.call().bytes(),
                                run.startNanos(),
                                run.nanos(),
                                run.completed() ? Math.round(run.busbw() * 1e9) : 0))
                        .toList());
        assertThat(events.get("nccl4j.ProxyStep")).isNotEmpty().hasSameSizeAs(heard.steps);
    }

    @Test
    void allProcessesAndCommunicatorsOfAJobShareOneTraceAndOneTimeline() throws IOException {
        int size = 3;
        Map<String, String> variables = Map.of(
                "NCCL4J_PROFILER", "trace", "NCCL4J_TRANSPORT", "socket", "NCCL4J_PROFILE_DIR", directory.toString());
        try (ProcessJob job = ProcessJob.running(size, _ -> variables, ProfiledRank.class, "close")) {
            for (int rank = 0; rank < size; rank++) {
                job.succeed(rank);
            }
        }
        assertThat(files()).hasSize(1);
        List<JsonNode> events = trace();

        assertThat(events.getFirst().at("/args/version").asInt()).isEqualTo(1);
        assertThat(where(events, "name", "process_name").stream()
                        .map(event -> event.get("pid"))
                        .distinct())
                .hasSize(3);
        List<JsonNode> slices = where(events, "ph", "X");
        assertThat(where(slices, "name", "broadcast")).hasSize(size);
        Map<Long, List<JsonNode>> byNumber = where(slices, "name", "allReduce").stream()
                .collect(groupingBy(slice -> slice.at("/args/number").asLong()));
        assertThat(byNumber).hasSize(ProfiledRank.CALLS);
        // No rank ends an AllReduce before all have started it, which shows only if their clocks agree.
        double slackMicros = 20;
        byNumber.values().forEach(same -> {
            assertThat(same.stream().map(slice -> slice.get("tid")).distinct()).hasSize(size);
            for (JsonNode one : same) {
                assertThat(same).allMatch(other -> start(other) <= end(one) + slackMicros);
            }
        });
        Map<String, List<JsonNode>> steps = where(events, "cat", "proxy").stream()
                .collect(groupingBy(event -> event.get("pid") + " " + event.get("id2")));
        assertThat(steps).isNotEmpty();
        assertThat(steps.values())
                .allMatch(pair -> pair.size() == 2
                        && pair.getFirst().get("ph").asText().equals("b")
                        && pair.getLast().get("ph").asText().equals("e")
                        && start(pair.getFirst()) <= start(pair.getLast()));
    }

    @Test
    void aProgramThatNeverClosesStillLeavesWholeFiles() throws IOException {
        Map<String, String> environment =
                Map.of("NCCL4J_PROFILER", "trace,inspector", "NCCL4J_PROFILE_DIR", directory.toString());
        try (ChildProcess child = ChildProcess.start(environment, ProfiledRank.class, "leave")) {
            assertThat(child.await()).isEqualTo(new ChildProcess.Outcome(0, ""));
        }
        assertThat(where(trace(), "ph", "X")).hasSize(ProfiledRank.CALLS);
        assertThat(lines(files().getFirst())).hasSize(ProfiledRank.CALLS + 2);
    }

    private List<JsonNode> trace() throws IOException {
        List<JsonNode> events = new ArrayList<>();
        JSON.readTree(files().getLast().toFile()).forEach(events::add);
        return events;
    }

    private static double start(JsonNode event) {
        return event.get("ts").asDouble();
    }

    private static double end(JsonNode slice) {
        return start(slice) + slice.get("dur").asDouble();
    }

    private static List<JsonNode> where(List<JsonNode> all, String member, String value) {
        return all.stream()
                .filter(each -> each.path(member).asText().equals(value))
                .toList();
    }

    private List<Path> files() {
        try (Stream<Path> files = Files.list(directory)) {
            return files.sorted().toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static List<JsonNode> lines(Path file) {
        try {
            List<JsonNode> lines = new ArrayList<>();
            for (String line : Files.readAllLines(file)) {
                lines.add(JSON.readTree(line));
            }
            return lines;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
