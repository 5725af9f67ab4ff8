package io.github.nccl4j.testing.program;

import io.github.nccl4j.model.DataType;
import io.github.nccl4j.testing.CallSpec;
import java.util.List;
import java.util.Map;

/**
 * What all ranks of a communicator do, as data. Each rank has one buffer of each type, and every operand is a slice of
 * it. Lists that go by rank follow the communicator that runs the step.
 *
 * @param lengths the elements in each type's buffer
 */
public record Program(long seed, int ranks, Map<DataType, Integer> lengths, List<Step> steps) {
    static final int STREAMS = 2;

    /** How a rank submits. A group has no named method, and is run or enqueued instead. */
    enum CallForm {
        BLOCKING,
        NAMED_BLOCKING,
        ATTEMPT,
        START,
        STREAM,
        NAMED_STREAM
    }

    sealed interface Step {}

    /** One call, or a group of them. Each rank has a form of its own, and waits for nothing unless that form does. */
    record Submit(boolean grouped, List<PlacedCall> calls, List<CallForm> forms) implements Step {}

    /** Each rank waits for all that it has submitted, and compares its memory with the reference. */
    record CheckMemory() implements Step {}

    /** The ranks split, and each colour runs its own steps on the same memory. */
    record SplitRanks(List<Integer> colors, List<Integer> keys, List<Subprogram> parts) implements Step {}

    /** {@code members} are the parent's ranks, in the order that the split must give them. */
    record Subprogram(List<Integer> members, List<Step> steps) {}

    record PlacedCall(CallSpec call, List<CallExtents> operands, List<Integer> streams) {}

    @Override
    public String toString() {
        return "the program of seed " + seed + " for " + ranks + " ranks, with buffers of " + lengths + ":\n"
                + list(steps).indent(2);
    }

    private static String list(List<Step> steps) {
        StringBuilder text = new StringBuilder();
        for (int index = 0; index < steps.size(); index++) {
            text.append(index).append(": ");
            switch (steps.get(index)) {
                case CheckMemory _ -> text.append("check\n");
                case Submit(boolean grouped, List<PlacedCall> calls, List<CallForm> forms) -> {
                    text.append("%s by %s\n".formatted(grouped ? "group" : "call", forms));
                    calls.forEach(each -> text.append(
                            "    %s: %s, streams %s\n".formatted(each.call(), each.operands(), each.streams())));
                }
                case SplitRanks(List<Integer> colors, List<Integer> keys, List<Subprogram> parts) -> {
                    text.append("split with colours %s and keys %s\n".formatted(colors, keys));
                    parts.forEach(part -> text.append("    ranks %s\n%s"
                            .formatted(part.members(), list(part.steps()).indent(6))));
                }
            }
        }
        return text.toString();
    }
}
