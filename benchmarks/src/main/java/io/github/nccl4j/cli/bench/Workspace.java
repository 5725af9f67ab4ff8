package io.github.nccl4j.cli.bench;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.IntStream;

/** One rank's buffers of one type, with the bench command's exact inputs, for sums that any library computes. */
public final class Workspace implements AutoCloseable {
    /** Reading back gigabytes would take longer than timing them, so a larger output is compared in this many windows. */
    private static final int WINDOWS = 16;

    private static final long WINDOW_BYTES = 1 << 20;
    private static final long PHASE_PER_CHECK = 2731;
    private static final long PHASE_PER_RANK = 1237;

    /** One call's arguments. The count is the smaller buffer's. */
    public record Call(Kind kind, Buffer send, Buffer recv, long count) {}

    private record Part(Buffer buffer, long phase) {}

    private final int rank;
    private final int ranks;
    private final Operands memory;
    private final Caller caller;
    private final Tiler tiler;
    private final MemorySegment input;
    private final MemorySegment expected;
    private final MemorySegment poison;
    private long phase;

    /** Takes any communicator that has the right kind of memory, and makes no call on it. */
    public Workspace(Communicator allocator, int rank, int ranks, DataType type, long maxBytes) {
        long count = Math.max(1, maxBytes / type.bytes());
        this.rank = rank;
        this.ranks = ranks;
        this.memory = new Operands(allocator.allocate(type, count), allocator.allocate(type, count));
        this.caller = new Caller(allocator);
        this.tiler = new Tiler(caller, type, Math.min(count, WINDOW_BYTES / type.bytes()));
        Pattern pattern = new Pattern(type, ReduceOp.SUM, ranks);
        this.input = tiler.tile(position -> pattern.input(rank, position));
        this.expected = tiler.tile(pattern::expected);
        this.poison = tiler.tile(position -> ~pattern.expected(position));
    }

    public Call call(Kind kind, long bytes) {
        long count = kind.count(bytes, memory.send().type(), ranks);
        Operands operands = memory.slice(kind.collective, rank, ranks, 0, count, false);
        return new Call(kind, operands.send(), operands.recv(), count);
    }

    /** Writes new inputs, and an output that is wrong everywhere. All ranks must do so equally often. */
    public void fill(Call call) {
        phase += PHASE_PER_CHECK;
        parts(call).forEach(part -> tiler.fill(part.buffer(), poison, part.phase()));
        if (call.kind() == Kind.ALL_GATHER) {
            tiler.fill(call.send(), expected, phase + rank * PHASE_PER_RANK);
        } else {
            tiler.fill(call.send(), input, phase);
        }
    }

    /** Counts the wrong elements that the call left after {@link #fill}. */
    public long wrongElements(Call call) {
        List<Part> parts = parts(call);
        int windows = Math.max(2, WINDOWS / parts.size());
        long window = WINDOW_BYTES / call.recv().type().bytes();
        long wrong = 0;
        for (Part part : parts) {
            if (call.count() <= windows * window) {
                wrong += tiler.differences(part.buffer(), expected, part.phase());
                continue;
            }
            for (int index = 0; index < windows; index++) {
                long start = (call.count() - window) * index / (windows - 1);
                wrong += tiler.differences(part.buffer().slice(start, window), expected, part.phase() + start);
            }
        }
        return wrong;
    }

    private List<Part> parts(Call call) {
        long count = call.count();
        return switch (call.kind()) {
            case ALL_REDUCE -> List.of(new Part(call.recv(), phase));
            case REDUCE_SCATTER -> List.of(new Part(call.recv(), phase + rank * count));
            case ALL_GATHER ->
                IntStream.range(0, ranks)
                        .mapToObj(
                                from -> new Part(call.recv().slice(from * count, count), phase + from * PHASE_PER_RANK))
                        .toList();
        };
    }

    @Override
    public void close() {
        tiler.close();
        caller.close();
        memory.send().close();
        memory.recv().close();
    }
}
