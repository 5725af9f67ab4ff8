package io.github.nccl4j.cli.bench;

import io.github.nccl4j.cli.command.OutputFile;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Tuner.Collective;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;

/**
 * What to measure and how. All ranks have the same settings, however they were started.
 *
 * @param checks how many checked calls follow each timing
 */
public record BenchSettings(
        List<Collective> collectives,
        List<DataType> types,
        List<ReduceOp> ops,
        Sizes sizes,
        int warmups,
        int iterations,
        int checks,
        Blocking blocking,
        Average average,
        Optional<OutputFile> json) {

    /** What follows each timed call, in the order of the values of {@code -z}. */
    enum Blocking {
        NONE,
        WAIT_AND_BARRIER,
        WAIT,
        WAIT_AND_UNTIMED_BARRIER
    }

    /** Which of the ranks' times is reported, in the order of the values of {@code -a}. */
    enum Average {
        RANK0,
        MEAN,
        MIN,
        MAX
    }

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
}
