package io.github.nccl4j.cli.bench;

import java.util.Iterator;
import java.util.stream.LongStream;

/** The sizes to run, in bytes: a geometric series if the factor is above 1, and else an arithmetic one. */
record Sizes(long minBytes, long maxBytes, long stepBytes, int factor) implements Iterable<Long> {
    @Override
    public Iterator<Long> iterator() {
        return LongStream.iterate(minBytes, bytes -> bytes <= maxBytes, this::after)
                .iterator();
    }

    /** Returns the sizes of the warm-up, which covers the same range by doubling. */
    Sizes doubling() {
        return new Sizes(minBytes, maxBytes, stepBytes, 2);
    }

    private long after(long bytes) {
        if (factor <= 1) {
            return bytes + stepBytes;
        }
        return bytes > maxBytes / factor ? Long.MAX_VALUE : Math.max(1, bytes * factor);
    }
}
