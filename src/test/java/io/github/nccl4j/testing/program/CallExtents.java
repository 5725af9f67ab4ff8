package io.github.nccl4j.testing.program;

import io.github.nccl4j.model.AllGather;
import io.github.nccl4j.model.AllGatherV;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.AllToAll;
import io.github.nccl4j.model.AllToAllV;
import io.github.nccl4j.model.Barrier;
import io.github.nccl4j.model.Broadcast;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.ExclusiveScan;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.Gather;
import io.github.nccl4j.model.GatherV;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Parts;
import io.github.nccl4j.model.Recv;
import io.github.nccl4j.model.Reduce;
import io.github.nccl4j.model.ReduceScatter;
import io.github.nccl4j.model.Scan;
import io.github.nccl4j.model.Scatter;
import io.github.nccl4j.model.ScatterV;
import io.github.nccl4j.model.Send;
import io.github.nccl4j.testing.CallSpec;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Where one rank keeps its input and its output of a call. */
public record CallExtents(@Nullable Extent send, @Nullable Extent recv) {
    /** Returns the rank's operations: one for a collective, and for a message its send, its recv, both or none. */
    public List<Operation> operations(CallSpec call, Buffer memory) {
        Buffer in = send == null ? null : send.in(memory);
        Buffer out = recv == null ? null : recv.in(memory);
        if (call.feature() == Feature.SEND) {
            return Stream.<Operation>of(
                            in == null ? null : new Send(in, call.peer()),
                            out == null ? null : new Recv(out, call.root()))
                    .filter(Objects::nonNull)
                    .toList();
        }
        Parts inParts = send == null ? null : send.parts();
        Parts outParts = recv == null ? null : recv.parts();
        return List.of(
                switch (call.feature()) {
                    case ALL_REDUCE -> new AllReduce(in, out, call.op());
                    case REDUCE_SCATTER -> new ReduceScatter(in, out, call.op());
                    case ALL_GATHER -> new AllGather(in, out);
                    case BROADCAST -> new Broadcast(in, out, call.root());
                    case REDUCE -> new Reduce(in, out, call.op(), call.root());
                    case ALL_TO_ALL -> new AllToAll(in, out);
                    case GATHER -> new Gather(in, out, call.root());
                    case SCATTER -> new Scatter(in, out, call.root());
                    case BARRIER -> new Barrier();
                    case GATHER_V -> new GatherV(in, out, outParts, call.root());
                    case SCATTER_V -> new ScatterV(in, inParts, out, call.root());
                    case ALL_GATHER_V -> new AllGatherV(in, out, outParts);
                    case ALL_TO_ALL_V -> new AllToAllV(in, inParts, out, outParts);
                    case SCAN -> new Scan(in, out, call.op());
                    case EXCLUSIVE_SCAN -> new ExclusiveScan(in, out, call.op());
                    default -> throw new IllegalArgumentException("no operation for " + call);
                });
    }

    @Override
    public String toString() {
        return Objects.toString(send, "nothing") + " to " + Objects.toString(recv, "nothing");
    }
}
