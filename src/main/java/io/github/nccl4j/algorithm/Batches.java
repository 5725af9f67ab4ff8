package io.github.nccl4j.algorithm;

import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import java.util.ArrayList;
import java.util.List;

/** Cuts a group into what runs as one: its collectives in order, with runs of small AllReduces fused, then all messages. */
public final class Batches {
    private Batches() {}

    public static List<List<Call>> of(List<Call> calls, int mostCalls, long mostBytes) {
        List<List<Call>> batches = new ArrayList<>();
        List<Call> messages = new ArrayList<>();
        for (Call call : calls) {
            if (call.kind().isMessage()) {
                messages.add(call);
            } else if (!batches.isEmpty()
                    && batches.getLast().size() < mostCalls
                    && fuses(batches.getLast().getFirst(), call, mostBytes)) {
                batches.getLast().add(call);
            } else {
                batches.add(new ArrayList<>(List.of(call)));
            }
        }
        batches.forEach(batch -> batch.getFirst().lead(batch));
        if (!messages.isEmpty()) {
            batches.add(messages);
        }
        return batches;
    }

    private static boolean fuses(Call first, Call next, long mostBytes) {
        return first.kind() == CallKind.ALL_REDUCE
                && next.kind() == CallKind.ALL_REDUCE
                && first.type() == next.type()
                && first.op() == next.op()
                && Math.max(first.bytes(), next.bytes()) <= mostBytes;
    }
}
