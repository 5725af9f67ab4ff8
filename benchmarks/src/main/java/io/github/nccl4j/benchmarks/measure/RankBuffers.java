package io.github.nccl4j.benchmarks.measure;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.cli.measure.InputPattern;
import io.github.nccl4j.cli.measure.Operands;
import io.github.nccl4j.cli.measure.PeriodicData;
import io.github.nccl4j.cli.measure.RankStream;
import io.github.nccl4j.cli.measure.Series;
import io.github.nccl4j.cli.measure.Workload;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.IntStream;

/** One rank's buffers of one type, with the bench command's exact inputs, for sums that any library computes. */
public final class RankBuffers implements AutoCloseable {
    /** Reading back gigabytes would take longer than timing them, so a larger output is compared in this many windows. */
    private static final int WINDOWS = 16;

    private static final long WINDOW_BYTES = 1 << 20;

    /** One call's arguments. The count is the smaller buffer's. */
    public record PreparedCall(CollectiveKind kind, Buffer send, Buffer recv, long count) {}

    private record OutputPart(Buffer buffer, long phase) {}

    private final int rank;
    private final int ranks;
    private final Operands memory;
    private final RankStream stream;
    private final PeriodicData data;
    private final MemorySegment input;
    private final MemorySegment expected;
    private final MemorySegment poison;
    private long phase;

    /** Takes any communicator that has the right kind of memory, and makes no call on it. */
    public RankBuffers(Communicator allocator, int rank, int ranks, DataType type, long maxBytes) {
        long count = Math.max(1, maxBytes / type.bytes());
        this.rank = rank;
        this.ranks = ranks;
        this.memory = new Operands(allocator.allocate(type, count), allocator.allocate(type, count));
        this.stream = new RankStream(allocator);
        this.data = new PeriodicData(stream, type, Math.min(count, WINDOW_BYTES / type.bytes()));
        InputPattern pattern = new InputPattern(type, ReduceOp.SUM, ranks);
        this.input = data.tile(position -> pattern.input(rank, position));
        this.expected = data.tile(pattern::expected);
        this.poison = data.tile(position -> ~pattern.expected(position));
    }

    public PreparedCall call(CollectiveKind kind, long bytes) {
        Series series = kind.series(memory.send().type(), ranks);
        long count = series.count(bytes);
        Operands operands = memory.slice(series, rank, 0, count, false);
        return new PreparedCall(kind, operands.send(), operands.recv(), count);
    }

    /** Writes new inputs, and an output that is wrong everywhere. All ranks must do so equally often. */
    public void fill(PreparedCall call) {
        phase += Workload.PHASE_PER_ROUND;
        parts(call).forEach(part -> data.fill(part.buffer(), poison, part.phase()));
        if (call.kind() == CollectiveKind.ALL_GATHER) {
            data.fill(call.send(), expected, phase + rank * Workload.PHASE_PER_RANK);
        } else {
            data.fill(call.send(), input, phase);
        }
    }

    /** Counts the wrong elements that the call left after {@link #fill}. */
    public long wrongElements(PreparedCall call) {
        List<OutputPart> parts = parts(call);
        int windows = Math.max(2, WINDOWS / parts.size());
        long window = WINDOW_BYTES / call.recv().type().bytes();
        long wrong = 0;
        for (OutputPart part : parts) {
            if (call.count() <= windows * window) {
                wrong += data.differences(part.buffer(), expected, part.phase());
                continue;
            }
            for (int index = 0; index < windows; index++) {
                long start = (call.count() - window) * index / (windows - 1);
                wrong += data.differences(part.buffer().slice(start, window), expected, part.phase() + start);
            }
        }
        return wrong;
    }

    private List<OutputPart> parts(PreparedCall call) {
        long count = call.count();
        return switch (call.kind()) {
            case ALL_REDUCE -> List.of(new OutputPart(call.recv(), phase));
            case REDUCE_SCATTER -> List.of(new OutputPart(call.recv(), phase + rank * count));
            case ALL_GATHER ->
                IntStream.range(0, ranks)
                        .mapToObj(from -> new OutputPart(
                                call.recv().slice(from * count, count), phase + from * Workload.PHASE_PER_RANK))
                        .toList();
        };
    }

    @Override
    public void close() {
        data.close();
        stream.close();
        memory.send().close();
        memory.recv().close();
    }
}
