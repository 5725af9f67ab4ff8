package io.github.nccl4j.cli.bench;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.text.Text;
import java.io.OutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** The whole benchmark as one rank runs it. It shares nothing with the other ranks but the communicator. */
final class Sweep {
    private static final Duration FIRST_JIT_BUDGET = Duration.ofMillis(1500);
    private static final Duration LATER_JIT_BUDGET = Duration.ofMillis(200);

    private final Caller caller;
    private final Communicator comm;
    private final Agreement agreement;
    private final BenchSettings settings;
    private final ResultTable table;
    private final List<Row> rows = new ArrayList<>();

    private Sweep(Caller caller, Agreement agreement, BenchSettings settings, PrintStream out) {
        this.caller = caller;
        this.comm = caller.comm();
        this.agreement = agreement;
        this.settings = settings;
        this.table = new ResultTable(comm.rank() == 0 ? out : new PrintStream(OutputStream.nullOutputStream()));
    }

    /**
     * Runs everything that the settings ask for. Rank 0 prints the table and writes the file.
     *
     * @throws Nccl4jException on rank 0, after the table, if any rank saw a wrong value
     */
    static void run(Caller caller, BenchSettings settings, PrintStream out) {
        try (Agreement agreement = new Agreement(caller)) {
            new Sweep(caller, agreement, settings, out).run();
        }
    }

    private void run() {
        BenchSetup setup = BenchSetup.gather(comm, agreement);
        table.header(setup, settings);
        for (Collective collective : settings.collectives()) {
            table.columns(collective);
            for (DataType type : settings.types()) {
                run(collective, type);
            }
        }
        long wrong = rows.stream().mapToLong(Row::wrong).sum();
        table.footer(rows, wrong, settings.checks() > 0);
        if (comm.rank() != 0) {
            return;
        }
        if (wrong > 0) {
            throw new Nccl4jException(Text.number(wrong) + " elements were wrong; see the #wrong columns"
                    + settings.json()
                            .map(file -> ". " + file + " was not written")
                            .orElse(""));
        }
        settings.json().ifPresent(file -> ResultFile.write(file, setup, settings, rows));
    }

    private void run(Collective collective, DataType type) {
        long maxCount = settings.sizes().maxBytes() / type.bytes();
        try (Buffer send = comm.allocate(type, maxCount);
                Buffer recv = comm.allocate(type, maxCount);
                Tiler tiler = new Tiler(caller, type, maxCount)) {
            for (ReduceOp op : collective.reduces() ? settings.ops() : List.of(ReduceOp.SUM)) {
                Series series = new Series(collective, type, op);
                Meter meter = new Meter(caller, agreement, settings, series, new Operands(send, recv), tiler);
                if (settings.warmups() > 0) {
                    meter.warmJit(jitBudget(collective));
                    meter.warmSizes();
                }
                for (long bytes : settings.sizes()) {
                    rows.add(meter.measure(bytes));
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
