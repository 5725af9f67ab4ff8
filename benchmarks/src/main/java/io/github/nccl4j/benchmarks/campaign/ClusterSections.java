package io.github.nccl4j.benchmarks.campaign;

import com.google.gson.Gson;
import io.github.nccl4j.benchmarks.measure.BenchBuffers;
import io.github.nccl4j.benchmarks.measure.CollectiveKind;
import io.github.nccl4j.benchmarks.measure.Sample;
import io.github.nccl4j.benchmarks.section.Jvm;
import io.github.nccl4j.benchmarks.section.Selection;
import io.github.nccl4j.cli.Main;
import io.github.nccl4j.cli.bench.BenchNames;
import io.github.nccl4j.cli.command.Arguments;
import io.github.nccl4j.cli.command.UsageException;
import io.github.nccl4j.model.DataType;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Runs {@code nccl4j bench} and nccl-tests in turn under the user's launcher, with the same flags and transport. */
final class ClusterSections {
    /** What holds each side to a transport. */
    private static final Map<String, List<String>> TRANSPORTS = Map.of(
            "auto", List.of(),
            "shm", List.of("NCCL_P2P_DISABLE=1", "NCCL_NVLS_ENABLE=0"),
            "socket", List.of("NCCL_P2P_DISABLE=1", "NCCL_NVLS_ENABLE=0", "NCCL_SHM_DISABLE=1", "NCCL_NET=Socket"),
            "rdma", List.of("NCCL_P2P_DISABLE=1", "NCCL_NVLS_ENABLE=0", "NCCL_SHM_DISABLE=1", "NCCL_NET=IB"));

    private static final String PEER = "nccl-tests";

    private final List<String> launcher;
    private final Selection selection;
    private final Path ncclTests;
    private final String transport;
    private final String memory;
    private final int ranks;

    ClusterSections(Arguments arguments) {
        this.launcher = arguments.operands();
        this.selection = Flags.selection(arguments);
        this.ncclTests = Path.of(Flags.required(arguments, Flags.NCCL_TESTS)).toAbsolutePath();
        this.transport = arguments
                .oneOf(Flags.TRANSPORT, TRANSPORTS.keySet().stream().sorted().toList(), name -> name)
                .orElse("auto");
        this.memory = arguments
                .oneOf(Flags.MEMORY, List.of("device", "host"), name -> name)
                .orElse("device");
        this.ranks = arguments.integer(Flags.PROCESSES, 2, Integer.MAX_VALUE).orElse(0);
        if (launcher.isEmpty() || ranks == 0) {
            throw new UsageException(
                    "give the launcher and its number of processes, as in: --processes 16 -- mpirun -n 16");
        }
    }

    void run(SectionRunner runner) throws IOException {
        for (CollectiveKind kind : selection.kinds()) {
            for (DataType type : selection.types()) {
                String name = String.join(
                        "-", "cluster", Integer.toString(ranks), transport, BenchNames.of(kind), BenchNames.of(type));
                runner.run(
                        name,
                        new Gson().toJson(selection) + " " + memory,
                        memory.equals("device"),
                        () -> compare(runner, kind, type));
            }
        }
    }

    private SectionRunner.SectionOutput compare(SectionRunner runner, CollectiveKind kind, DataType type)
            throws IOException {
        List<Sample> samples = new ArrayList<>();
        List<String> notes = List.of(memory + " memory");
        for (int round = 0; round < selection.rounds(); round++) {
            for (String subject : memory.equals("device") ? List.of("ring", PEER, "nccl") : List.of("ring", PEER)) {
                ProcessOutput output =
                        ProcessOutput.run(command(subject, kind, type), Map.of(), runner.scratch, runner.silence);
                List<Sample> rows = rows(output.lines(), subject, kind, type, round);
                if (!output.failure().isEmpty() || rows.isEmpty()) {
                    return new SectionRunner.SectionOutput(
                            subject + ": " + (output.failure().isEmpty() ? "printed no checked row" : output.failure()),
                            notes,
                            samples);
                }
                samples.addAll(rows);
            }
        }
        return new SectionRunner.SectionOutput("", notes, samples);
    }

    private List<String> command(String subject, CollectiveKind kind, DataType type) {
        List<String> command = new ArrayList<>(launcher);
        command.add("env");
        command.addAll(TRANSPORTS.getOrDefault(transport, List.of()));
        if (subject.equals("ring") && !transport.equals("auto")) {
            command.add("NCCL4J_TRANSPORT=" + transport);
        }
        command.addAll(
                subject.equals(PEER)
                        ? List.of(
                                ncclTests.resolve(BenchNames.of(kind) + "_perf").toString(), "-g", "1")
                        : Jvm.command(
                                Main.class,
                                "bench",
                                "--engine",
                                subject,
                                "--memory",
                                memory,
                                "--collective",
                                BenchNames.of(kind)));
        command.addAll(List.of(
                "-d",
                BenchNames.of(type),
                "-b",
                selection.sizes().getFirst().toString(),
                "-e",
                Long.toString(selection.maxBytes()),
                "-f",
                "2",
                "-w",
                Integer.toString(BenchBuffers.WARM_UPS),
                "-n",
                Integer.toString(BenchBuffers.ITERATIONS),
                "-z",
                "2",
                "-a",
                "3",
                "-c",
                "1"));
        return command;
    }

    /** Both print size, count, type, redop, root, and then time, algbw, busbw and #wrong, out of place first. */
    private List<Sample> rows(List<String> lines, String subject, CollectiveKind kind, DataType type, int round) {
        return lines.stream()
                .filter(
                        line -> line.matches(
                                "\\s*[1-9]\\d*\\s+\\d+\\s+\\w+\\s+\\w+\\s+-?\\d+\\s+[\\d.]+(e\\+\\d+)?\\s+\\S+\\s+\\S+\\s+0\\s.*"))
                .map(line -> line.strip().split("\\s+"))
                .map(words -> new Sample(
                        subject,
                        Sample.CALLS,
                        ranks,
                        BenchNames.of(kind),
                        BenchNames.of(type),
                        Long.parseLong(words[0]),
                        round,
                        1000 * Double.parseDouble(words[5])))
                .toList();
    }
}
