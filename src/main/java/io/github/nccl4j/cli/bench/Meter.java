package io.github.nccl4j.cli.bench;

import io.github.nccl4j.cli.bench.BenchSettings.Blocking;
import io.github.nccl4j.cli.bench.Row.Figures;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.model.ReduceOp;
import java.time.Duration;
import java.util.Arrays;
import java.util.OptionalLong;

/** Times and checks one series on one rank. All ranks make the same calls, and get the same figures. */
final class Meter {
    /** Bounds the slices that are made ahead of a timing. */
    private static final int MAX_WINDOWS = 1024;

    /** Past the number of calls at which HotSpot's optimising compiler takes a method. */
    private static final int JIT_CALLS = 30_000;

    private static final int JIT_BATCH = 64;
    private static final long JIT_BYTES = 64L << 10;

    private final Caller caller;
    private final Agreement agreement;
    private final BenchSettings settings;
    private final Series series;
    private final Operands memory;
    private final Check check;
    private final int rank;
    private final int ranks;

    Meter(Caller caller, Agreement agreement, BenchSettings settings, Series series, Operands memory, Tiler tiler) {
        this.caller = caller;
        this.agreement = agreement;
        this.settings = settings;
        this.series = series;
        this.memory = memory;
        this.check = new Check(caller, tiler, series);
        this.rank = caller.comm().rank();
        this.ranks = caller.comm().size();
        check.prime(memory.send());
        check.prime(memory.recv());
    }

    /** Makes small calls until the JIT has seen enough of them, or the time is up on some rank. */
    void warmJit(Duration budget) {
        long start = System.nanoTime();
        long larger = Math.min(JIT_BYTES, settings.sizes().maxBytes());
        long[] counts = {count(Math.min(settings.sizes().minBytes(), larger)), count(larger)};
        int calls = 0;
        while (calls < JIT_CALLS && agreement.reduce(System.nanoTime() - start, ReduceOp.MAX) < budget.toNanos()) {
            // Batches start small, since with many ranks on few cores even one call is slow.
            int batch = Math.clamp(calls / 4, 1, JIT_BATCH);
            for (long count : counts) {
                time(windows(count, false, batch), batch);
                time(windows(count, true, batch), batch);
                calls += 2 * batch;
            }
        }
    }

    void warmSizes() {
        for (long bytes : settings.sizes().doubling()) {
            time(windows(count(bytes), false, settings.warmups()), settings.warmups());
        }
    }

    Row measure(long requestedBytes) {
        long count = count(requestedBytes);
        long bytes =
                series.collective().wholeCount(count, ranks) * series.type().bytes();
        return new Row(series, bytes, count, measure(count, bytes, false), measure(count, bytes, true));
    }

    private Figures measure(long count, long bytes, boolean inPlace) {
        Operands[] windows = windows(count, inPlace, settings.iterations());
        time(windows, 1);
        agreement.barrier();
        double nanos = average(time(windows, settings.iterations())) / settings.iterations();
        return Figures.of(series.collective(), ranks, bytes, nanos, wrong(windows[0]));
    }

    /** Returns the nanoseconds that the calls took on this rank. Allocates nothing. */
    private long time(Operands[] windows, int calls) {
        Blocking blocking = settings.blocking();
        long untimed = 0;
        long start = System.nanoTime();
        for (int call = 0; call < calls; call++) {
            Operands operands = windows[call % windows.length];
            caller.call(series.collective(), operands.send(), operands.recv(), series.op());
            if (blocking != Blocking.NONE) {
                caller.finish();
            }
            if (blocking == Blocking.WAIT_AND_BARRIER) {
                agreement.barrier();
            } else if (blocking == Blocking.WAIT_AND_UNTIMED_BARRIER) {
                long paused = System.nanoTime();
                agreement.barrier();
                untimed += System.nanoTime() - paused;
            }
        }
        caller.finish();
        return System.nanoTime() - start - untimed;
    }

    private double average(long nanos) {
        return switch (settings.average()) {
            case RANK0 -> (double) agreement.reduce(rank == 0 ? nanos : 0, ReduceOp.SUM);
            case MEAN -> (double) agreement.reduce(nanos, ReduceOp.SUM) / ranks;
            case MIN -> (double) agreement.reduce(nanos, ReduceOp.MIN);
            case MAX -> (double) agreement.reduce(nanos, ReduceOp.MAX);
        };
    }

    private OptionalLong wrong(Operands operands) {
        long wrong = 0;
        for (int round = 0; round < settings.checks() && wrong == 0; round++) {
            long mine = check.wrongElements(operands);
            // The sum passes through the engine under test, which must not be able to hide what this rank saw.
            long all = agreement.reduce(mine, ReduceOp.SUM);
            if (all < mine) {
                throw new Nccl4jException(
                        "rank " + rank + " found " + mine + " wrong elements, but the ranks' total came " + "back as "
                                + all + "; the engine cannot be trusted on this machine");
            }
            wrong = all;
        }
        return settings.checks() == 0 ? OptionalLong.empty() : OptionalLong.of(wrong);
    }

    /** As in nccl-tests, each call takes the next stretch of the buffers, so that it finds little in a cache. */
    private Operands[] windows(long count, boolean inPlace, int calls) {
        long whole = series.collective().wholeCount(count, ranks);
        long fitting = whole == 0 ? 1 : memory.recv().count() / whole;
        Operands[] windows = new Operands[Math.clamp(Math.min(fitting, calls), 1, MAX_WINDOWS)];
        Arrays.setAll(windows, index -> memory.slice(series.collective(), rank, ranks, index * whole, count, inPlace));
        return windows;
    }

    private long count(long bytes) {
        return series.collective().count(bytes, series.type(), ranks);
    }
}
