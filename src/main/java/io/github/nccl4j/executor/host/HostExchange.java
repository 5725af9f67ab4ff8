package io.github.nccl4j.executor.host;

import io.github.nccl4j.algorithm.Transfers;
import io.github.nccl4j.algorithm.Transfers.PeerMessages;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.transport.EdgePair;
import io.github.nccl4j.transport.PeerTable;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Moves messages between any ranks. It never waits for one route while another could move, so no order of sends and
 * receives can deadlock it. {@code exchange.cuh} is its twin on the GPU.
 */
final class HostExchange implements PeerWaiter.Awaited {
    /** How far a route has come. */
    private static final class Cursor {
        final PeerMessages route;
        final FifoEnd end;
        final EdgePair pair;
        int index;
        long moved;

        Cursor(PeerMessages route, FifoEnd end, EdgePair pair) {
            this.route = route;
            this.end = end;
            this.pair = pair;
        }
    }

    private final Member member;
    private final PeerTable peerTable;

    private final PeerWaiter waiter;
    private final Map<PeerMessages, Cursor> cursors = new HashMap<>();
    private final List<Cursor> open = new ArrayList<>();

    HostExchange(PeerTable peerTable, PeerWaiter waiter) {
        this.member = peerTable.mesh().member();
        this.peerTable = peerTable;

        this.waiter = waiter;
    }

    void run(Transfers transfers, Call first) {
        open.clear();
        for (int i = 0; i < transfers.routes().size(); i++) {
            open.add(rewind(transfers.routes().get(i)));
        }
        // Peers can work on what fits their FIFOs while this rank copies.
        advanceAll();
        copy(transfers.copiesFrom(), transfers.copiesTo());
        while (!open.isEmpty()) {
            waiter.await(this, first);
            advanceAll();
        }
    }

    private Cursor rewind(PeerMessages route) {
        Cursor cursor = cursors.get(route);
        if (cursor == null) {
            EdgePair pair = peerTable.with(route.peer());

            cursor = new Cursor(route, FifoEnd.of(pair, route.sends(), 0), pair);
            cursors.put(route, cursor);
        }
        cursor.index = 0;
        return cursor;
    }

    private static void copy(PeerMessages from, PeerMessages to) {
        for (int i = 0; i < from.calls().size(); i++) {
            MemorySegment source = from.calls().get(i).sendSegment();
            MemorySegment target = to.calls().get(i).recvSegment();
            if (source.address() + from.offset() != target.address() + to.offset()) {
                long bytes = from.calls().get(i).bytes();
                MemorySegment.copy(source, from.offset(), target, to.offset(), bytes);
            }
        }
    }

    private void advanceAll() {
        int kept = 0;
        for (int i = 0; i < open.size(); i++) {
            Cursor cursor = open.get(i);
            int length = cursor.route.calls().size();
            while (cursor.index < length && cursor.end.isReady()) {
                step(cursor);
            }
            if (cursor.index < length) {
                open.set(kept++, cursor);
            }
        }
        while (open.size() > kept) {
            open.removeLast();
        }
    }

    private void step(Cursor cursor) {
        FifoEnd end = cursor.end;
        Call call = cursor.route.calls().get(cursor.index);
        long at = cursor.route.offset() + cursor.moved;
        int bytes = (int) Math.min(call.bytes() - cursor.moved, end.slotBytes());
        if (cursor.route.sends()) {
            end.label(call, Choice.DEFAULT, cursor.moved == 0, bytes);
            MemorySegment.copy(call.sendSegment(), at, end.slots(), end.slotOffset(), bytes);
        } else {
            if (cursor.moved == 0) {
                end.checkHeader(call, Choice.DEFAULT, member);
            }
            MemorySegment.copy(end.slots(), end.slotOffset(), call.recvSegment(), at, bytes);
        }
        end.advance();
        cursor.moved += bytes;
        if (cursor.moved == call.bytes()) {
            cursor.moved = 0;
            cursor.index++;
        }
    }

    @Override
    public boolean isReady() {
        for (int i = 0; i < open.size(); i++) {
            if (open.get(i).end.isReady()) {
                return true;
            }
        }
        return false;
    }

    @Override
    public boolean assistProxy() {
        boolean moved = false;
        for (int i = 0; i < open.size(); i++) {
            moved |= open.get(i).pair.assistProxy();
        }
        return moved;
    }

    @Override
    public void wakeProxy() {
        open.forEach(cursor -> cursor.pair.wakeProxy());
    }

    @Override
    public void checkPeers() {
        for (int i = 0; i < open.size(); i++) {
            Cursor cursor = open.get(i);
            int peer = cursor.route.peer();
            // In this order: a peer that sends and then closes has still sent.
            if (peerTable.hasClosed(peer) && !cursor.end.isReady()) {
                throw member.fail(peerTable.abandonedBy(
                        peer, cursor.route.calls().get(cursor.index).toString()));
            }
        }
    }

    @Override
    public int peer() {
        return open.getFirst().route.peer();
    }

    @Override
    public Call stalled(Call first) {
        return open.getFirst().route.calls().get(open.getFirst().index);
    }
}
