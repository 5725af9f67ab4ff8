package io.github.nccl4j.testing.program;

import io.github.nccl4j.model.DataType;
import io.github.nccl4j.testing.CallSpec;
import io.github.nccl4j.testing.Inputs;
import io.github.nccl4j.testing.Reference;
import io.github.nccl4j.testing.program.Program.PlacedCall;
import io.github.nccl4j.testing.program.Program.Step;
import io.github.nccl4j.testing.program.Program.Submit;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** What every rank's buffers should hold as a program goes on. Ranks are those of the outermost communicator. */
final class ExpectedMemory {
    private final Map<DataType, long[][]> images = new EnumMap<>(DataType.class);

    ExpectedMemory(Program program) {
        program.lengths().forEach((type, length) -> {
            long[][] byRank = new long[program.ranks()][length];
            IntStream.range(0, program.ranks())
                    .forEach(rank ->
                            Arrays.setAll(byRank[rank], index -> Inputs.arbitrary(type, program.seed(), rank, index)));
            images.put(type, byRank);
        });
    }

    long[] of(DataType type, int rank) {
        return images.get(type)[rank];
    }

    /** Takes a step of the communicator that has these members, whose ring leads from each rank to the next. */
    void apply(Step step, List<Integer> members, IntUnaryOperator next) {
        if (step instanceof Submit submit) {
            submit.calls().forEach(call -> apply(call, members, next));
        }
    }

    private void apply(PlacedCall placed, List<Integer> members, IntUnaryOperator next) {
        CallSpec call = placed.call();
        long[][] inputs = new long[call.ranks()][];
        for (int rank = 0; rank < call.ranks(); rank++) {
            if (call.hasInput(rank)) {
                inputs[rank] = placed.operands().get(rank).send().read(of(call.type(), members.get(rank)));
            }
        }
        for (int rank = 0; rank < call.ranks(); rank++) {
            if (call.hasOutput(rank)) {
                long[] output = Reference.output(call, rank, (from, index) -> inputs[from][index], next);
                placed.operands().get(rank).recv().write(of(call.type(), members.get(rank)), output);
            }
        }
    }
}
