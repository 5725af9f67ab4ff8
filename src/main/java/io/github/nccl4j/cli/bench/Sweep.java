package io.github.nccl4j.cli.bench;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.cli.measure.RankCalls;
import io.github.nccl4j.cli.measure.Series;
import io.github.nccl4j.cli.measure.Workload;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Tuner.Collective;
import io.github.nccl4j.text.Text;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** The whole benchmark as one rank runs it. It shares nothing with the other ranks but the communicator. */
final class Sweep {
    private static final Duration FIRST_JIT_BUDGET = Duration.ofMillis(1500);
    private static final Duration LATER_JIT_BUDGET = Duration.ofMillis(200);

    private final RankCalls rankCalls;
    private final Communicator comm;

    private final BenchSettings settings;
    private final ResultTable table;
    private final List<ResultRow> rows = new ArrayList<>();

    Sweep(RankCalls rankCalls, BenchSettings settings, PrintStream out) {
        this.rankCalls = rankCalls;
        this.comm = rankCalls.comm();
        this.settings = settings;
        this.table = new ResultTable(comm.rank() == 0 ? out : new PrintStream(OutputStream.nullOutputStream()));
    }

    /**
     * Runs everything that the settings ask for. Rank 0 prints the table and writes the file.
     *
     * @throws Nccl4jException on rank 0, after the table, if any rank saw a wrong value
     */
    void run() {
        BenchSetup setup = BenchSetup.gather(rankCalls);
        table.header(setup, settings);
        for (Collective collective : settings.collectives()) {
            table.columns(collective);
            for (DataType type : settings.types()) {
                run(collective, type);
            }
        }
        long wrong = rows.stream().mapToLong(ResultRow::wrong).sum();
        table.footer(rows, wrong, settings.checks() > 0);
        if (comm.rank() != 0) {
            return;
        }
        if (wrong > 0) {
            throw new Nccl4jException(Text.number(wrong) + " elements were wrong; see the #wrong columns"
                    + settings.json()
                            .map(file -> ". " + file.path() + " was not written")
                            .orElse(""));
        }
        settings.json().ifPresent(file -> {
            try {
                file.write(ResultFile.text(setup, settings, rows));
            } catch (IOException e) {
                throw new Nccl4jException(
                        "cannot write " + file.path() + " (" + e + "); make room there or name another file", e);
            }
        });
    }

    private void run(Collective collective, DataType type) {
        try (Workload workload = new Workload(rankCalls, type, settings.sizes().maxBytes())) {
            for (ReduceOp op : Series.reduces(collective) ? settings.ops() : List.of(ReduceOp.SUM)) {
                Series series = new Series(collective, type, op, comm.size());
                SeriesTimer timer = new SeriesTimer(rankCalls, settings, series, workload);
                if (settings.warmups() > 0) {
                    timer.warmJit(jitBudget(collective));
                    timer.warmSizes();
                }
                for (long bytes : settings.sizes()) {
                    rows.add(timer.measure(bytes));
                    table.row(rows.getLast());
                }
            }
        }
    }

    /** On a GPU every type and reduction takes the same Java code. On the host each has a loop of its own. */
    private Duration jitBudget(Collective collective) {
        if (rows.isEmpty() || rows.getLast().series().collective() != collective) {
            return FIRST_JIT_BUDGET;
        }
        return comm.device().isEmpty() ? LATER_JIT_BUDGET : Duration.ZERO;
    }
}
