package io.github.nccl4j.benchmarks.campaign;

import com.google.gson.Gson;
import io.github.nccl4j.benchmarks.measure.Sample;
import io.github.nccl4j.benchmarks.peer.Subjects;
import io.github.nccl4j.benchmarks.section.Jvm;
import io.github.nccl4j.benchmarks.section.Sections;
import io.github.nccl4j.benchmarks.section.Selection;
import io.github.nccl4j.cli.command.Arguments;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The sections whose ranks share one GPU or one host. Everything that they listen on is loopback. */
final class LocalSections {
    private static final List<String> ON_GPU = List.of("tuned", "forced", "overhead", "memory", "startup");
    private static final List<String> ON_HOST = List.of("shm", "socket");

    private final SectionRunner runner;
    private final Selection selection;

    LocalSections(SectionRunner runner, Selection selection) {
        this.runner = runner;
        this.selection = selection;
    }

    static List<String> sections(Arguments arguments) {
        List<String> names = new ArrayList<>(ON_GPU);
        names.addAll(ON_HOST);
        names.addAll(List.of("gpu", "host"));
        return Flags.choose(arguments, Flags.SECTIONS, names, name -> name).orElse(ON_GPU).stream()
                .flatMap(name -> (name.equals("gpu") ? ON_GPU : name.equals("host") ? ON_HOST : List.of(name)).stream())
                .distinct()
                .toList();
    }

    void run(List<String> sections) throws IOException {
        for (String kind : sections) {
            if (kind.equals("tuned") || kind.equals("forced")) {
                for (int ranks : selection.ranks()) {
                    run(kind + "-" + ranks, kind, ranks);
                }
            } else {
                run(kind, kind, 2);
            }
        }
    }

    private void run(String name, String kind, int ranks) throws IOException {
        String settings = new Gson().toJson(selection);
        runner.run(name, settings, selection.isComplete(), () -> {
            Path file = Files.writeString(runner.scratch.resolve("selection.json"), settings);
            List<String> command = new ArrayList<>(ON_HOST.contains(kind) ? mpirun(kind) : List.of());
            command.addAll(Jvm.command(Sections.class, kind, Integer.toString(ranks), file.toString()));
            ProcessOutput output = ProcessOutput.run(command, environment(kind, ranks), runner.scratch, runner.silence);
            return new SectionRunner.SectionOutput(
                    output.failure(),
                    output.lines().stream()
                            .filter(line -> line.startsWith(Sample.NOTE_MARK))
                            .map(line -> line.substring(Sample.NOTE_MARK.length()))
                            .toList(),
                    output.lines().stream()
                            .filter(line -> line.startsWith(Sample.SAMPLE_MARK))
                            .map(Sample::parse)
                            .toList());
        });
    }

    /** Neither side is bound to cores, since both run in the same two processes and a JVM has threads of its own. */
    private static List<String> mpirun(String transport) {
        return List.of(
                System.getenv().getOrDefault("NCCL4J_TEST_OPEN_MPI", "mpirun"),
                "--allow-run-as-root",
                "--oversubscribe",
                "--bind-to",
                "none",
                "-n",
                "2",
                "--mca",
                "pml",
                "ob1",
                "--mca",
                "btl",
                transport.equals("shm") ? "self,vader" : "self,tcp",
                "--mca",
                "btl_tcp_if_include",
                "lo",
                "--mca",
                "oob_tcp_if_include",
                "lo");
    }

    private Map<String, String> environment(String kind, int ranks) {
        Map<String, String> environment = new HashMap<>(Map.of(
                "NCCL_SOCKET_IFNAME",
                "lo",
                "PRTE_MCA_prte_if_include",
                "lo",
                "CUDA_DEVICE_MAX_CONNECTIONS",
                "32",
                "NCCL_MULTI_RANK_GPU_ENABLE",
                "1",
                "NCCL_DEBUG",
                System.getenv().getOrDefault("NCCL_DEBUG", "WARN")));
        if (kind.equals("tuned")) {
            environment.put("NCCL_MAX_CTAS", Integer.toString(Subjects.blocksPerRank(ranks)));
        } else if (kind.equals("forced")) {
            List.of("NCCL_MIN_CTAS", "NCCL_MAX_CTAS", "NCCL_MIN_NCHANNELS", "NCCL_MAX_NCHANNELS")
                    .forEach(name -> environment.put(name, Integer.toString(selection.channels())));
            environment.putAll(Map.of(
                    "NCCL_ALGO",
                    "Ring",
                    "NCCL_PROTO",
                    "Simple",
                    "NCCL_BUFFSIZE",
                    Integer.toString(Selection.FORCED_BUFFER_BYTES)));
        }
        return environment;
    }
}
