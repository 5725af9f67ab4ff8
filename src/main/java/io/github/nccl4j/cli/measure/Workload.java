package io.github.nccl4j.cli.measure;

import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.spi.Tuner.Collective;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.IntToLongFunction;

/** One rank's two buffers of one type, and the calls that are timed and checked on them. */
public final class Workload implements AutoCloseable {
    /** Any two unrelated steps would do: the period is prime, so each reaches every phase before it repeats. */
    public static final long PHASE_PER_ROUND = 2731;

    public static final long PHASE_PER_RANK = 1237;

    /** One period of each. The poison differs from the expected value in every bit, so an unwritten element cannot pass. */
    private record Tiles(MemorySegment input, MemorySegment expected, MemorySegment poison) {}

    private final RankCalls rankCalls;
    private final int rank;
    private final Scope owned = new Scope();
    private final Operands memory;
    private final PeriodicData data;
    private final Map<Series, Tiles> tiles = new HashMap<>();
    private long round;

    public Workload(RankCalls rankCalls, DataType type, long maxBytes) {
        long count = maxBytes / type.bytes();
        this.rankCalls = rankCalls;
        this.rank = rankCalls.comm().rank();
        try {
            this.memory = new Operands(allocate(type, count), allocate(type, count));
            this.data = new PeriodicData(rankCalls, type, count);
            owned.onClose(data::close);
        } catch (RuntimeException | Error e) {
            owned.close();
            throw e;
        }
    }

    private Buffer allocate(DataType type, long count) {
        Buffer buffer = rankCalls.comm().allocate(type, count);
        owned.onClose(buffer::close);
        return buffer;
    }

    /** Gives the buffers ordinary values, and thereby pages of their own, for calls that are only timed. */
    public void prime(Series series) {
        data.fill(memory.send(), tiles(series).input(), 0);
        data.fill(memory.recv(), tiles(series).input(), 0);
    }

    /** As in nccl-tests, each call takes the next stretch of the buffers, so that it finds little in a cache. */
    public Operands[] windows(Series series, long count, boolean inPlace, int most) {
        long whole = series.wholeCount(count);
        long fitting = whole == 0 ? 1 : memory.recv().count() / whole;
        Operands[] windows = new Operands[Math.clamp(fitting, 1, Math.max(most, 1))];
        Arrays.setAll(windows, index -> memory.slice(series, rank, index * whole, count, inPlace));
        return windows;
    }

    public void call(Series series, Operands operands) {
        rankCalls.call(series.collective(), operands.send(), operands.recv(), series.op());
    }

    /**
     * Makes a call on known inputs, and counts this rank's wrong elements. All ranks must do so together. Each round
     * starts the pattern at another phase, so that data left from an earlier call is wrong.
     */
    public long wrongElements(Series series, Operands operands) {
        round++;
        Tiles known = tiles(series);
        Buffer recv = operands.recv();
        boolean gathers = series.collective() == Collective.ALL_GATHER;
        int parts = gathers ? series.ranks() : 1;
        long count = recv.count() / parts;
        long skipped = series.collective() == Collective.REDUCE_SCATTER ? rank * count : 0;
        // In place the input overwrites some or all of the poison.
        for (int part = 0; part < parts; part++) {
            data.fill(recv.slice(part * count, count), known.poison(), phase(part) + skipped);
        }
        data.fill(operands.send(), known.input(), phase(Series.reduces(series.collective()) ? 0 : rank));
        call(series, operands);
        rankCalls.finish();
        long wrong = 0;
        boolean hasResult = series.collective() != Collective.REDUCE || rank == 0;
        for (int part = 0; hasResult && part < parts; part++) {
            wrong += data.differences(recv.slice(part * count, count), known.expected(), phase(part) + skipped);
        }
        return wrong;
    }

    private Tiles tiles(Series series) {
        return tiles.computeIfAbsent(series, _ -> {
            InputPattern pattern = new InputPattern(series.type(), series.op(), series.ranks());
            boolean reduces = Series.reduces(series.collective());
            IntToLongFunction input = reduces ? position -> pattern.input(rank, position) : InputPattern::noise;
            IntToLongFunction right = reduces ? pattern::expected : InputPattern::noise;
            return new Tiles(data.tile(input), data.tile(right), data.tile(position -> ~right.applyAsLong(position)));
        });
    }

    private long phase(int part) {
        return round * PHASE_PER_ROUND + part * PHASE_PER_RANK;
    }

    @Override
    public void close() {
        owned.close();
    }
}
