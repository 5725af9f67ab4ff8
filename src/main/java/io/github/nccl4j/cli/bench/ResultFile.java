package io.github.nccl4j.cli.bench;

import io.github.nccl4j.cli.bench.ResultRow.Figures;
import io.github.nccl4j.cli.command.Version;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.text.Json;
import java.util.List;
import java.util.stream.IntStream;

/** The file that {@code --json} writes. docs/tuning.md describes its format. */
final class ResultFile {
    /** Goes up when a member is removed or changes its meaning. */
    private static final int VERSION = 1;

    private ResultFile() {}

    static String text(BenchSetup setup, BenchSettings settings, List<ResultRow> rows) {
        Plan plan = setup.plan();
        List<Integer> ranks = IntStream.range(0, setup.places().size()).boxed().toList();
        return new Json()
                        .put("format", "nccl4j-bench")
                        .put("version", VERSION)
                        .put("nccl4j", Version.text())
                        .put("java", Runtime.version().toString())
                        .put("engine", BenchNames.of(plan.engine()))
                        .put("memory", BenchNames.of(plan.memory()))
                        .put("reason", plan.reason())
                        .put("ranks_share_gpu", setup.sharesGpu())
                        .put("caveat", setup.caveat().orElse(""))
                        .put("warmup_iters", settings.warmups())
                        .put("iters", settings.iterations())
                        .put("check", settings.checks())
                        .put("blocking", BenchNames.of(settings.blocking()))
                        .put("average", BenchNames.of(settings.average()))
                        .put(
                                "ranks",
                                ranks,
                                rank -> new Json()
                                        .put("rank", rank)
                                        .put("device", setup.places().get(rank)))
                        .put("edges", plan.edges(), ResultFile::edge)
                        .put("results", rows, ResultFile::row)
                + "\n";
    }

    private static Json edge(Plan.Edge edge) {
        return new Json()
                .put("from", edge.from())
                .put("to", edge.to())
                .put("transport", edge.transport())
                .put("channels", edge.channels())
                .put("reason", edge.reason());
    }

    private static Json row(ResultRow row) {
        return new Json()
                .put("collective", BenchNames.of(row.series().collective()))
                .put("type", BenchNames.of(row.series().type()))
                .put("op", BenchNames.op(row.series()))
                .put("bytes", row.bytes())
                .put("count", row.count())
                .put("out_of_place", figures(row.outOfPlace()))
                .put("in_place", figures(row.inPlace()));
    }

    private static Json figures(Figures figures) {
        return new Json()
                .put("time_us", figures.micros())
                .put("algbw_gb_s", figures.algbw())
                .put("busbw_gb_s", figures.busbw())
                .put("wrong", figures.wrong().isPresent() ? figures.wrong().getAsLong() : null);
    }
}
