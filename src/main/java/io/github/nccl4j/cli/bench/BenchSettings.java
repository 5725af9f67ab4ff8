package io.github.nccl4j.cli.bench;

import io.github.nccl4j.cli.command.OutputFile;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Tuner.Collective;
import java.util.List;
import java.util.Optional;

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
}
