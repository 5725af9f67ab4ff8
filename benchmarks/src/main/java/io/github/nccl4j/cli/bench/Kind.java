package io.github.nccl4j.cli.bench;

import io.github.nccl4j.model.DataType;

/** The bench command's collectives, for other packages. The C peers number them in this order. */
public enum Kind {
    ALL_REDUCE(Collective.ALL_REDUCE, 0),
    REDUCE_SCATTER(Collective.REDUCE_SCATTER, 1),
    ALL_GATHER(Collective.ALL_GATHER, 2);

    final Collective collective;
    private final int code;

    Kind(Collective collective, int code) {
        this.collective = collective;
        this.code = code;
    }

    /** Returns the name that nccl-tests has for a collective or a type. */
    public static String nameOf(Enum<?> value) {
        return Names.of(value);
    }

    public int code() {
        return code;
    }

    /** Returns the smaller buffer's count, which is 0 if the size is too small to share among the ranks. */
    public long count(long bytes, DataType type, int ranks) {
        return collective.count(bytes, type, ranks);
    }

    public long wholeBytes(long bytes, DataType type, int ranks) {
        return collective.wholeCount(count(bytes, type, ranks), ranks) * type.bytes();
    }

    public double busFactor(int ranks) {
        return collective.busFactor(ranks);
    }
}
