package io.github.nccl4j.executor.host;

import io.github.nccl4j.algorithm.Ring;
import io.github.nccl4j.algorithm.RingSchedule;
import io.github.nccl4j.algorithm.RingWork;
import io.github.nccl4j.algorithm.TunerCache;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.transport.EdgePair;
import io.github.nccl4j.transport.PeerTable;
import java.lang.foreign.MemorySegment;
import java.util.EnumMap;
import java.util.Map;
import java.util.stream.IntStream;

/** Runs one rank's steps of the ring on the calling thread. It takes the channels one after another, as every rank does. */
final class HostRing {
    // Up to here, saving a hop is worth reducing twice as much. Two ranks share both edges, so they take the same
    // bound.
    private static final int SWAP_BYTES = 2 << 10;
    private static final int NETWORK_SWAP_BYTES = 32 << 10;

    private final Member member;
    private final Ring ring;
    private final RingWork work;
    private final RingSchedule step;
    private final FifoEnd[] sends;
    private final FifoEnd[] recvs;
    private final PeerWaiter waiter;
    private final TunerCache tunerCache;
    private final int swapBytes;
    private final Map<DataType, Reducer> reducers = new EnumMap<>(DataType.class);

    // Of the operation that is running.
    private Choice choice = Choice.DEFAULT;
    private MemorySegment input = MemorySegment.NULL;
    private MemorySegment output = MemorySegment.NULL;

    HostRing(PeerTable peerTable, PeerWaiter waiter, TunerCache tunerCache) {
        this.member = peerTable.mesh().member();
        this.ring = peerTable.ring();
        this.work = new RingWork(member.size(), peerTable.geometry());
        this.step = new RingSchedule(work, ring, member.rank());
        this.sends = ends(peerTable.ends(), true);
        this.recvs = ends(peerTable.ends(), false);
        this.waiter = waiter;
        this.tunerCache = tunerCache;
        this.swapBytes = Math.min(
                peerTable.ends().isProxied() ? NETWORK_SWAP_BYTES : SWAP_BYTES,
                peerTable.geometry().slotBytes());
    }

    private static FifoEnd[] ends(EdgePair pair, boolean sender) {
        return IntStream.range(0, pair.geometry().channels())
                .mapToObj(channel -> FifoEnd.of(pair, sender, channel))
                .toArray(FifoEnd[]::new);
    }

    /** Runs the call on this memory, of which one rank's part has so many bytes. */
    void run(Call call, MemorySegment from, MemorySegment to, long bytes) {
        choice = tunerCache.choose(call.kind(), bytes);
        input = from;
        output = to;
        try {
            if (call.kind() == CallKind.ALL_REDUCE && work.ranks() == 2 && bytes <= swapBytes && isOneSlice(bytes)) {
                swap(call, (int) bytes, sends[0], recvs[0]);
                return;
            }
            work.lower(call.kind(), bytes, ring.fromRoot(call, member.rank()), choice);
            for (int channel = 0; channel < work.channels(); channel++) {
                step.start(channel);
                runChannel(call, sends[channel], recvs[channel]);
            }
        } finally {
            input = MemorySegment.NULL;
            output = MemorySegment.NULL;
        }
    }

    private boolean isOneSlice(long bytes) {
        return choice.channels() <= 1 && (choice.sliceBytes() == 0 || bytes <= choice.sliceBytes());
    }

    /** Compares a collective that does not go round with the previous rank's, which may be in one that does. */
    void compareCalls(Call call) {
        if (ring.size() > 1) {

            waiter.await(sends[0], call);
            sends[0].label(call, Choice.DEFAULT, true, 0);
            sends[0].advance();
            waiter.await(recvs[0], call);
            recvs[0].checkHeader(call, Choice.DEFAULT, member);
            recvs[0].advance();
        }
    }

    /**
     * Two ranks swap their contributions and each reduces both, which takes one hop where the ring takes two. With two
     * operands there is only one order, so the bits are the ring's.
     */
    private void swap(Call call, int total, FifoEnd send, FifoEnd recv) {
        Reducer reducer = reducer(call.type());
        boolean average = call.op() == ReduceOp.AVG;
        boolean scaled = average && call.type().isFloatingPoint();
        waiter.await(send, call);
        send.label(call, choice, true, total);
        long sent = send.slotOffset();
        if (scaled) {
            for (int at = 0; at < total; at += Reducer.BLOCK_BYTES) {
                int bytes = Math.min(total - at, Reducer.BLOCK_BYTES);
                reducer.load(input, at, bytes);
                reducer.average(bytes);
                reducer.store(send.slots(), sent + at, bytes);
            }
        } else {
            MemorySegment.copy(input, 0, send.slots(), sent, total);
        }
        send.advance();

        waiter.await(recv, call);
        recv.checkHeader(call, choice, member);
        // Rank 0's operand comes first on both, so that two NaNs give both ranks the same one.
        boolean first = member.rank() == 0;
        for (int at = 0; at < total; at += Reducer.BLOCK_BYTES) {
            int bytes = Math.min(total - at, Reducer.BLOCK_BYTES);
            reducer.load((first ? send : recv).slots(), (first ? sent : recv.slotOffset()) + at, bytes);
            reducer.fold(call.op(), (first ? recv : send).slots(), (first ? recv.slotOffset() : sent) + at, bytes);
            if (average && !scaled) {
                reducer.average(bytes);
            }
            reducer.store(output, at, bytes);
        }
        recv.advance();
    }

    /** No rank passes data on before it has checked its predecessor, so a rank that finishes knows that all agree. */
    private void runChannel(Call call, FifoEnd send, FifoEnd recv) {
        boolean headerSent = false;
        boolean headerChecked = false;
        do {
            int bytes = step.bytes();
            if (step.receives()) {
                waiter.await(recv, call);
                if (!headerChecked) {
                    recv.checkHeader(call, choice, member);
                    headerChecked = true;
                }
            }
            if (step.sends()) {
                waiter.await(send, call);
                send.label(call, choice, !headerSent, bytes);
                headerSent = true;
            }
            if (bytes > 0) {
                move(call, send, recv, bytes);
            }
            if (step.sends()) {
                send.advance();
            }
            if (step.receives()) {
                recv.advance();
            }
        } while (step.advance());
    }

    private void move(Call call, FifoEnd send, FifoEnd recv, int bytes) {
        boolean average = call.kind().reduces() && call.op() == ReduceOp.AVG;
        if (step.readsInput() && (step.receives() || (average && call.type().isFloatingPoint()))) {
            reduce(call, send, recv, bytes, average);
            return;
        }
        MemorySegment source = step.readsInput() ? input : recv.slots();
        long offset = step.readsInput() ? step.inputOffset() : recv.slotOffset();
        if (step.sends()) {
            MemorySegment.copy(source, offset, send.slots(), send.slotOffset(), bytes);
        }
        if (step.writesOutput() && output.address() + step.outputOffset() != source.address() + offset) {
            MemorySegment.copy(source, offset, output, step.outputOffset(), bytes);
        }
    }

    private void reduce(Call call, FifoEnd send, FifoEnd recv, int total, boolean average) {
        Reducer reducer = reducer(call.type());
        boolean floating = call.type().isFloatingPoint();
        for (int at = 0; at < total; at += Reducer.BLOCK_BYTES) {
            int bytes = Math.min(total - at, Reducer.BLOCK_BYTES);
            reducer.load(input, step.inputOffset() + at, bytes);
            if (average && floating) {
                reducer.average(bytes);
            }
            if (step.receives()) {
                reducer.fold(call.op(), recv.slots(), recv.slotOffset() + at, bytes);
            }
            if (step.writesOutput()) {
                if (average && !floating) {
                    reducer.average(bytes);
                }
                reducer.store(output, step.outputOffset() + at, bytes);
            }
            if (step.sends()) {
                reducer.store(send.slots(), send.slotOffset() + at, bytes);
            }
        }
    }

    private Reducer reducer(DataType type) {
        Reducer reducer = reducers.get(type);
        if (reducer == null) {
            reducer = Reducer.of(type, work.ranks());
            reducers.put(type, reducer);
        }
        return reducer;
    }
}
