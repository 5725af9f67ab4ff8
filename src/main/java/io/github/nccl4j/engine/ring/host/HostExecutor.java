package io.github.nccl4j.engine.ring.host;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.abi.Nccl4jSlotInfo;
import io.github.nccl4j.control.Failure;
import io.github.nccl4j.control.Member;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.engine.Kind;
import io.github.nccl4j.engine.ring.Headers;
import io.github.nccl4j.engine.ring.RingSchedule;
import io.github.nccl4j.engine.ring.Work;
import io.github.nccl4j.engine.ring.transport.Fabric;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** Runs one rank's steps on the calling thread. It takes the channels one after another, as every rank does. */
final class HostExecutor implements Backend.OnHost {
    private static final long HEADER = Nccl4jSlotInfo.header$offset();
    private static final long BYTES = Nccl4jSlotInfo.bytes$offset();

    // Up to here, saving a hop is worth reducing twice as much. Two ranks share both edges, so they take the same
    // bound.
    private static final int EXCHANGE_BYTES = 2 << 10;
    private static final int NETWORK_EXCHANGE_BYTES = 32 << 10;

    /** A channel's two ends. With one rank they are the same FIFO, and no step uses it. */
    record Channel(FifoEnd send, FifoEnd recv) {}

    private final Member member;
    private final Work work;
    private final RingSchedule step;
    private final List<Channel> channels;
    private final Waiter waiter;
    private final Fabric fabric;
    private final int exchangeBytes;
    private final Map<DataType, Reducer> reducers = new EnumMap<>(DataType.class);

    HostExecutor(Fabric fabric, List<Channel> channels, Waiter waiter) {
        this.fabric = fabric;
        this.member = fabric.mesh().member();
        this.work = new Work(member.size(), fabric.layout().geometry());
        this.step = new RingSchedule(work, fabric.ring(), member.rank());
        this.channels = channels;
        this.waiter = waiter;
        this.exchangeBytes = Math.min(
                fabric.proxy() == null ? EXCHANGE_BYTES : NETWORK_EXCHANGE_BYTES,
                fabric.layout().geometry().slotBytes());
    }

    @Override
    public boolean mustFinishBeforeExit() {
        return fabric.spansProcesses();
    }

    @Override
    public void run(Call call) {
        member.checkLatch();
        long bytes = call.count() * call.type().bytes();
        if (call.kind() == Kind.ALL_REDUCE && work.ranks() == 2 && bytes <= exchangeBytes) {
            exchange(
                    call,
                    (int) bytes,
                    channels.getFirst().send(),
                    channels.getFirst().recv());
        } else {
            work.lower(call.kind(), bytes);
            for (int channel = 0; channel < work.channels(); channel++) {
                step.start(channel);
                runChannel(
                        call,
                        channels.get(channel).send(),
                        channels.get(channel).recv());
            }
        }
        member.completed(call.number());
    }

    /**
     * Two ranks swap their contributions and each reduces both, which takes one hop where the ring takes two. With two
     * operands there is only one order, so the bits are the ring's.
     */
    private void exchange(Call call, int total, FifoEnd send, FifoEnd recv) {
        Reducer reducer = reducer(call.type());
        boolean average = call.op() == ReduceOp.AVG;
        boolean scaled = average && call.type().isFloatingPoint();
        waiter.await(send, call);
        Headers.write(send.infos(), send.infoOffset() + HEADER, call);
        send.infos().set(JAVA_LONG, send.infoOffset() + BYTES, total);
        long sent = send.slotOffset();
        if (scaled) {
            for (int at = 0; at < total; at += Reducer.BLOCK_BYTES) {
                int bytes = Math.min(total - at, Reducer.BLOCK_BYTES);
                reducer.load(call.send().segment(), at, bytes);
                reducer.average(bytes);
                reducer.store(send.slots(), sent + at, bytes);
            }
        } else {
            MemorySegment.copy(call.send().segment(), 0, send.slots(), sent, total);
        }
        send.advance();

        waiter.await(recv, call);
        checkHeader(call, recv);
        // Rank 0's operand comes first on both, so that two NaNs give both ranks the same one.
        boolean first = member.rank() == 0;
        for (int at = 0; at < total; at += Reducer.BLOCK_BYTES) {
            int bytes = Math.min(total - at, Reducer.BLOCK_BYTES);
            reducer.load((first ? send : recv).slots(), (first ? sent : recv.slotOffset()) + at, bytes);
            reducer.fold(call.op(), (first ? recv : send).slots(), (first ? recv.slotOffset() : sent) + at, bytes);
            if (average && !scaled) {
                reducer.average(bytes);
            }
            reducer.store(call.recv().segment(), at, bytes);
        }
        recv.advance();
    }

    private void runChannel(Call call, FifoEnd send, FifoEnd recv) {
        boolean headerSent = false;
        boolean headerChecked = false;
        do {
            int bytes = step.bytes();
            if (step.receives()) {
                waiter.await(recv, call);
                if (!headerChecked) {
                    checkHeader(call, recv);
                    headerChecked = true;
                }
            }
            if (step.sends()) {
                waiter.await(send, call);
                if (!headerSent) {
                    Headers.write(send.infos(), send.infoOffset() + HEADER, call);
                    headerSent = true;
                }
                send.infos().set(JAVA_LONG, send.infoOffset() + BYTES, bytes);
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

    /** No rank passes data on before it has checked its predecessor, so a rank that finishes knows that all agree. */
    private void checkHeader(Call call, FifoEnd recv) {
        long at = recv.infoOffset() + HEADER;
        if (!Headers.matches(recv.infos(), at, call)) {
            Failure failure = member.mismatch(
                    call.header().describe(),
                    recv.peer(),
                    Headers.read(recv.infos(), at).describe());
            throw member.fail(failure);
        }
    }

    private void move(Call call, FifoEnd send, FifoEnd recv, int bytes) {
        boolean average = call.kind().reduces() && call.op() == ReduceOp.AVG;
        if (step.readsInput() && (step.receives() || (average && call.type().isFloatingPoint()))) {
            reduce(call, send, recv, bytes, average);
            return;
        }
        MemorySegment source = step.readsInput() ? call.send().segment() : recv.slots();
        long offset = step.readsInput() ? step.inputOffset() : recv.slotOffset();
        if (step.sends()) {
            MemorySegment.copy(source, offset, send.slots(), send.slotOffset(), bytes);
        }
        if (step.writesOutput() && call.recv().address() + step.outputOffset() != source.address() + offset) {
            MemorySegment.copy(source, offset, call.recv().segment(), step.outputOffset(), bytes);
        }
    }

    private void reduce(Call call, FifoEnd send, FifoEnd recv, int total, boolean average) {
        Reducer reducer = reducer(call.type());
        boolean floating = call.type().isFloatingPoint();
        for (int at = 0; at < total; at += Reducer.BLOCK_BYTES) {
            int bytes = Math.min(total - at, Reducer.BLOCK_BYTES);
            reducer.load(call.send().segment(), step.inputOffset() + at, bytes);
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
                reducer.store(call.recv().segment(), step.outputOffset() + at, bytes);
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

    @Override
    public void release() {
        fabric.release();
    }
}
