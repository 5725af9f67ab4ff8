package io.github.nccl4j.cli.bench;

import io.github.nccl4j.cli.bench.BenchSettings.Blocking;
import io.github.nccl4j.cli.bench.ResultRow.Figures;
import io.github.nccl4j.cli.measure.Operands;
import io.github.nccl4j.cli.measure.RankCalls;
import io.github.nccl4j.cli.measure.Series;
import io.github.nccl4j.cli.measure.Workload;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.model.ReduceOp;
import java.time.Duration;
import java.util.OptionalLong;

/** Times and checks one series on one rank. All ranks make the same calls, and get the same figures. */
public record SeriesTimer(RankCalls rankCalls, BenchSettings settings, Series series, Workload workload) {
    /** Bounds the slices that are made ahead of a timing. */
    private static final int MAX_WINDOWS = 1024;

    /** Past the number of calls at which HotSpot's optimising compiler takes a method. */
    private static final int JIT_CALLS = 30_000;

    private static final int JIT_BATCH = 64;
    private static final long JIT_BYTES = 64L << 10;

    public SeriesTimer {
        workload.prime(series);
    }

    /** Makes small calls until the JIT has seen enough of them, or the time is up on some rank. */
    public void warmJit(Duration budget) {
        long start = System.nanoTime();
        long larger = Math.min(JIT_BYTES, settings.sizes().maxBytes());
        long[] counts = {series.count(Math.min(settings.sizes().minBytes(), larger)), series.count(larger)};
        int calls = 0;
        while (calls < JIT_CALLS && rankCalls.reduce(System.nanoTime() - start, ReduceOp.MAX) < budget.toNanos()) {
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
            time(windows(series.count(bytes), false, settings.warmups()), settings.warmups());
        }
    }

    public ResultRow measure(long requestedBytes) {
        long count = series.count(requestedBytes);
        long bytes = series.wholeCount(count) * series.type().bytes();
        return new ResultRow(series, bytes, count, measure(count, bytes, false), measure(count, bytes, true));
    }

    private Figures measure(long count, long bytes, boolean inPlace) {
        Operands[] windows = windows(count, inPlace, settings.iterations());
        time(windows, 1);
        rankCalls.barrier();
        double nanos = average(time(windows, settings.iterations())) / settings.iterations();
        return Figures.of(series, bytes, nanos, wrong(windows[0]));
    }

    /** Returns the nanoseconds that the calls took on this rank. Allocates nothing. */
    private long time(Operands[] windows, int calls) {
        Blocking blocking = settings.blocking();
        long untimed = 0;
        long start = System.nanoTime();
        for (int call = 0; call < calls; call++) {
            workload.call(series, windows[call % windows.length]);
            if (blocking != Blocking.NONE) {
                rankCalls.finish();
            }
            if (blocking == Blocking.WAIT_AND_BARRIER) {
                rankCalls.barrier();
            } else if (blocking == Blocking.WAIT_AND_UNTIMED_BARRIER) {
                long paused = System.nanoTime();
                rankCalls.barrier();
                untimed += System.nanoTime() - paused;
            }
        }
        rankCalls.finish();
        return System.nanoTime() - start - untimed;
    }

    private double average(long nanos) {
        return switch (settings.average()) {
            case RANK0 -> (double) rankCalls.reduce(rankCalls.comm().rank() == 0 ? nanos : 0, ReduceOp.SUM);
            case MEAN -> (double) rankCalls.reduce(nanos, ReduceOp.SUM) / series.ranks();
            case MIN -> (double) rankCalls.reduce(nanos, ReduceOp.MIN);
            case MAX -> (double) rankCalls.reduce(nanos, ReduceOp.MAX);
        };
    }

    private OptionalLong wrong(Operands operands) {
        long wrong = 0;
        for (int round = 0; round < settings.checks() && wrong == 0; round++) {
            long mine = workload.wrongElements(series, operands);
            // The sum passes through the engine under test, which must not be able to hide what this rank saw.
            long all = rankCalls.reduce(mine, ReduceOp.SUM);
            if (all < mine) {
                throw new Nccl4jException("rank " + rankCalls.comm().rank() + " found " + mine
                        + " wrong elements, but the ranks' total came " + "back as " + all
                        + "; the engine cannot be trusted on this machine");
            }
            wrong = all;
        }
        return settings.checks() == 0 ? OptionalLong.empty() : OptionalLong.of(wrong);
    }

    private Operands[] windows(long count, boolean inPlace, int calls) {
        return workload.windows(series, count, inPlace, Math.min(calls, MAX_WINDOWS));
    }
}
