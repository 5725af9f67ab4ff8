package io.github.nccl4j.cli.bench;

import io.github.nccl4j.model.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.function.IntToLongFunction;

/**
 * Runs a series' collective on known inputs, and counts this rank's wrong elements. Each round starts the pattern at
 * another phase, so that data left from an earlier call is wrong.
 */
final class Check {
    /** Any two unrelated steps would do: the period is prime, so each reaches every phase before it repeats. */
    private static final long PHASE_PER_ROUND = 2731;

    private static final long PHASE_PER_RANK = 1237;

    private final Caller caller;
    private final Tiler tiler;
    private final Series series;
    private final int rank;
    private final MemorySegment input;
    private final MemorySegment expected;

    /** Differs from the expected value in every bit, so an element that is never written cannot pass. */
    private final MemorySegment poison;

    private long round;

    Check(Caller caller, Tiler tiler, Series series) {
        this.caller = caller;
        this.tiler = tiler;
        this.series = series;
        this.rank = caller.comm().rank();
        Pattern pattern = new Pattern(series.type(), series.op(), caller.comm().size());
        boolean reduces = series.collective().reduces();
        IntToLongFunction right = reduces ? pattern::expected : Pattern::noise;
        this.expected = tiler.tile(right);
        this.poison = tiler.tile(position -> ~right.applyAsLong(position));
        this.input = reduces ? tiler.tile(position -> pattern.input(rank, position)) : expected;
    }

    /** Gives a buffer ordinary values, and thereby pages of its own, for calls that are only timed. */
    void prime(Buffer buffer) {
        tiler.fill(buffer, input, 0);
    }

    /** All ranks must call this together. */
    long wrongElements(Operands operands) {
        round++;
        Buffer send = operands.send();
        Buffer recv = operands.recv();
        boolean gathers = series.collective() == Collective.ALL_GATHER;
        int parts = gathers ? caller.comm().size() : 1;
        long count = recv.count() / parts;
        long skipped = series.collective() == Collective.REDUCE_SCATTER ? rank * count : 0;

        // In place the input overwrites some or all of the poison.
        for (int part = 0; part < parts; part++) {
            tiler.fill(recv.slice(part * count, count), poison, phase(part) + skipped);
        }
        tiler.fill(send, input, phase(gathers ? rank : 0));
        caller.call(series.collective(), send, recv, series.op());
        caller.finish();
        long wrong = 0;
        for (int part = 0; part < parts; part++) {
            wrong += tiler.differences(recv.slice(part * count, count), expected, phase(part) + skipped);
        }
        return wrong;
    }

    private long phase(int part) {
        return round * PHASE_PER_ROUND + part * PHASE_PER_RANK;
    }
}
