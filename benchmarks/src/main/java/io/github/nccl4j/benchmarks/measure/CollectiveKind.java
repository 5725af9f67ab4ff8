package io.github.nccl4j.benchmarks.measure;

import io.github.nccl4j.cli.measure.Series;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Tuner.Collective;

/** The collectives that a campaign measures. The C peers number them in this order. */
public enum CollectiveKind {
    ALL_REDUCE(Collective.ALL_REDUCE, 0),
    REDUCE_SCATTER(Collective.REDUCE_SCATTER, 1),
    ALL_GATHER(Collective.ALL_GATHER, 2);

    private final Collective collective;
    private final int code;

    CollectiveKind(Collective collective, int code) {
        this.collective = collective;
        this.code = code;
    }

    public int code() {
        return code;
    }

    Series series(DataType type, int ranks) {
        return new Series(collective, type, ReduceOp.SUM, ranks);
    }

    /** Returns the larger buffer's size, which is 0 if the size is too small to share among the ranks. */
    public long wholeBytes(long bytes, DataType type, int ranks) {
        Series series = series(type, ranks);
        return series.wholeCount(series.count(bytes)) * type.bytes();
    }

    public double busFactor(int ranks) {
        return series(DataType.FLOAT32, ranks).busFactor();
    }
}
