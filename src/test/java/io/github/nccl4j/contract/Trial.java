package io.github.nccl4j.contract;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.testing.CallSpec;
import io.github.nccl4j.testing.Elements;
import io.github.nccl4j.testing.Inputs;
import io.github.nccl4j.testing.Reference;
import io.github.nccl4j.testing.program.CallExtents;
import io.github.nccl4j.testing.program.OperandPlacer;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * One rank's part in one operation of any kind, with its input written, inside poison, and its output known from the
 * reference. Ranks that pass the same arguments get parts that fit together.
 */
final class Trial implements AutoCloseable {
    static final List<Feature> COLLECTIVES = CallSpec.COLLECTIVES;

    private final String name;
    private final Buffer memory;
    private final long[] expected;

    final Operation operation;

    /** A SEND or a RECV is one message from rank 0 to rank 1, so it takes two ranks. */
    Trial(Communicator comm, Feature feature, DataType type, Reduction op, int count, long seed) {
        int rank = comm.rank();
        int root = Math.floorMod(Inputs.mix(seed), comm.size());
        CallSpec call = COLLECTIVES.contains(feature)
                ? new CallSpec(feature, type, op, comm.size(), root, 0, count, seed)
                : new CallSpec(Feature.SEND, type, op, comm.size(), 0, 1, count, seed);
        Reference.Input input = (of, index) -> Inputs.arbitrary(type, seed, of, index);
        OperandPlacer placer = new OperandPlacer(new SplittableRandom(Inputs.mix(seed + rank)), 64);
        CallExtents operands = placer.place(call, rank);
        name = call + ", seed " + seed + ", " + operands + " on " + comm;

        expected = new long[placer.length()];
        Arrays.fill(expected, Elements.truncate(type, 0x5a5a_5a5a_5a5a_5a5aL));
        if (operands.send() != null) {
            int length = (int) Arrays.stream(call.inputCounts(rank)).sum();
            long[] own = IntStream.range(0, length)
                    .mapToLong(index -> input.element(rank, index))
                    .toArray();
            operands.send().write(expected, own);
        }
        memory = comm.allocate(type, expected.length);
        Elements.write(memory, expected);
        if (operands.recv() != null) {
            operands.recv().write(expected, Reference.output(call, rank, input, Reference.ringOf(comm)));
        }
        operation = operands.operations(call, memory).getFirst();
    }

    static void run(Communicator comm, Feature feature, DataType type, Reduction op, int count, long seed) {
        try (Trial trial = new Trial(comm, feature, type, op, count, seed)) {
            comm.run(trial.operation);
            trial.verify();
        }
    }

    /** Asserts the output, and that nothing else has changed. */
    void verify() {
        Elements.assertSame(name, memory.type(), Elements.read(memory), expected);
    }

    @Override
    public void close() {
        memory.close();
    }
}
