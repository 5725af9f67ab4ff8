package io.github.nccl4j.cli.bench;

import io.github.nccl4j.cli.bench.Row.Figures;
import io.github.nccl4j.cli.command.UsageException;
import io.github.nccl4j.cli.command.Version;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.text.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;

/** The file that {@code --json} writes. docs/bench.md describes its format. */
final class ResultFile {
    /** Goes up when a member is removed or changes its meaning. */
    private static final int VERSION = 1;

    private ResultFile() {}

    /** Returns the file that a name stands for, and refuses one that cannot be written before time is spent on a run. */
    static Path destination(String name) {
        Path file;
        try {
            file = Path.of(name).toAbsolutePath();
            if (Files.isRegularFile(file)) {
                file = file.toRealPath();
            }
        } catch (IOException | InvalidPathException e) {
            throw new UsageException("--json cannot use '" + name + "': " + e.getMessage() + "; name another file");
        }
        if (Files.exists(file) && !(Files.isRegularFile(file) && Files.isWritable(file))) {
            throw new UsageException("--json '" + name + "' is not a plain file that may be replaced; name another");
        }
        Path directory = file.resolveSibling("");
        if (!Files.isDirectory(directory) || !Files.isWritable(directory)) {
            throw new UsageException("--json cannot write in " + directory + "; create that directory or name another");
        }
        return file;
    }

    /** Replaces the file in one step, so that it holds either the old results or the new ones. */
    static void write(Path file, BenchSetup setup, BenchSettings settings, List<Row> rows) {
        Path draft = file.resolveSibling(".nccl4j-" + UUID.randomUUID() + ".tmp");
        try {
            try {
                String text = document(setup, settings, rows) + "\n";
                Files.writeString(draft, text, StandardOpenOption.CREATE_NEW, StandardOpenOption.SYNC);
                Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
            } finally {
                Files.deleteIfExists(draft);
            }
        } catch (IOException e) {
            throw new Nccl4jException("cannot write " + file + " (" + e + "); make room there or name another file", e);
        }
    }

    private static Json document(BenchSetup setup, BenchSettings settings, List<Row> rows) {
        Plan plan = setup.plan();
        List<Json> ranks = IntStream.range(0, setup.places().size())
                .mapToObj(rank -> new Json()
                        .put("rank", rank)
                        .put("device", setup.places().get(rank)))
                .toList();
        return new Json()
                .put("format", "nccl4j-bench")
                .put("version", VERSION)
                .put("nccl4j", Version.text())
                .put("java", Runtime.version().toString())
                .put("engine", Names.of(plan.engine()))
                .put("memory", Names.of(plan.memory()))
                .put("reason", plan.reason())
                .put("ranks_share_gpu", setup.sharesGpu())
                .put("caveat", setup.caveat().orElse(""))
                .put("warmup_iters", settings.warmups())
                .put("iters", settings.iterations())
                .put("check", settings.checks())
                .put("blocking", Names.of(settings.blocking()))
                .put("average", Names.of(settings.average()))
                .put("ranks", ranks)
                .put("edges", plan.edges().stream().map(ResultFile::edge).toList())
                .put("results", rows.stream().map(ResultFile::row).toList());
    }

    private static Json edge(Plan.Edge edge) {
        return new Json()
                .put("from", edge.from())
                .put("to", edge.to())
                .put("transport", edge.transport())
                .put("channels", edge.channels())
                .put("reason", edge.reason());
    }

    private static Json row(Row row) {
        return new Json()
                .put("collective", Names.of(row.series().collective()))
                .put("type", Names.of(row.series().type()))
                .put("op", row.series().opName())
                .put("bytes", row.bytes())
                .put("count", row.count())
                .put("out_of_place", figures(row.outOfPlace()))
                .put("in_place", figures(row.inPlace()));
    }

    private static Json figures(Figures figures) {
        Json json = new Json()
                .putReal("time_us", figures.micros())
                .putReal("algbw_gb_s", figures.algbw())
                .putReal("busbw_gb_s", figures.busbw());
        return figures.wrong().isPresent() ? json.put("wrong", figures.wrong().getAsLong()) : json.putNull("wrong");
    }
}
