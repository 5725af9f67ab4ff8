package io.github.nccl4j.cli.tune;

import io.github.nccl4j.cli.measure.Operands;
import io.github.nccl4j.cli.measure.RankCalls;
import io.github.nccl4j.cli.measure.Series;
import io.github.nccl4j.cli.measure.Workload;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Tuner.Advisor;
import io.github.nccl4j.spi.Tuner.Collective;
import io.github.nccl4j.text.Text;
import io.github.nccl4j.tuning.Choices;
import io.github.nccl4j.tuning.SwitchableAdvisor;
import org.jspecify.annotations.Nullable;

/** Times one rank's calls: sums of FLOAT32, out of place, with rank 0 as the root. */
final class RankChoiceTimer implements ChoiceTimer {
    private static final int MAX_WINDOWS = 64;

    private final RankCalls rankCalls;

    private final Workload workload;
    private final SwitchableAdvisor engineAdvisor;
    private @Nullable Series primed;

    RankChoiceTimer(RankCalls rankCalls, Workload workload, SwitchableAdvisor engineAdvisor) {
        this.rankCalls = rankCalls;

        this.workload = workload;
        this.engineAdvisor = engineAdvisor;
    }

    @Override
    public double time(Advisor advisor, Collective collective, long bytes, int calls) {
        Series series = prepare(collective);
        Operands[] windows = workload.windows(series, series.count(bytes), false, Math.min(calls, MAX_WINDOWS));
        largest(0);
        engineAdvisor.switchTo(advisor);
        long start = System.nanoTime();
        for (int call = 0; call < calls; call++) {
            workload.call(series, windows[call % windows.length]);
        }
        rankCalls.finish();
        return (double) largest(Math.max(1, System.nanoTime() - start)) / calls;
    }

    @Override
    public void check(Advisor advisor, Collective collective, long bytes) {
        Series series = prepare(collective);
        engineAdvisor.switchTo(advisor);
        long wrong = workload.wrongElements(series, workload.windows(series, series.count(bytes), false, 1)[0]);
        if (largest(wrong) != 0 || wrong != 0) {
            throw new Nccl4jException(Text.name(collective) + " of " + Text.number(bytes) + " bytes with "
                    + Choices.describe(advisor.choose(collective, bytes))
                    + " gave a wrong result, so no table was written; check this machine with nccl4j bench");
        }
    }

    /** A collective that only copies is given arbitrary bits, which would not be ordinary numbers to a sum. */
    private Series prepare(Collective collective) {
        Series series = new Series(
                collective, DataType.FLOAT32, ReduceOp.SUM, rankCalls.comm().size());
        if (!series.equals(primed)) {
            workload.prime(series);
            primed = series;
        }
        return series;
    }

    /** Waits for all ranks, and returns the largest of their values. It leaves the engine at its default choices. */
    private long largest(long mine) {
        engineAdvisor.switchTo(SwitchableAdvisor.DEFAULT);
        return rankCalls.reduce(mine, ReduceOp.MAX);
    }
}
