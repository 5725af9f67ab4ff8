package io.github.nccl4j.executor.host;

import io.github.nccl4j.algorithm.Batches;
import io.github.nccl4j.algorithm.RingWork;
import io.github.nccl4j.algorithm.Transfers;
import io.github.nccl4j.algorithm.TunerCache;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.transport.PeerTable;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;

/** Runs one rank's operations on the calling thread. */
final class HostExecutor implements Backend.OnHost {
    private final PeerTable peerTable;
    private final Member member;
    private final HostRing ring;
    private final HostExchange exchange;
    private final Transfers transfers;
    private final Fusion fusion;

    HostExecutor(PeerTable peerTable, Map<Integer, Doorbell> doorbells, PeerWaiter waiter, TunerCache advice) {
        this.peerTable = peerTable;
        this.member = peerTable.mesh().member();
        this.ring = new HostRing(peerTable, doorbells, waiter, advice);
        this.exchange = new HostExchange(member, peerTable.pairs(), doorbells, waiter);
        this.transfers = new Transfers(member.rank(), member.size());
        this.fusion = new Fusion(member.size());
    }

    @Override
    public boolean mustFinishBeforeExit() {
        return peerTable.spansProcesses();
    }

    @Override
    public void prepare(Call call) {
        peerTable.prepare(call);
    }

    @Override
    public List<List<Call>> batches(List<Call> calls) {
        return Batches.of(calls, Fusion.MOST_CALLS, Fusion.MOST_BYTES);
    }

    @Override
    public void run(Call call) {
        member.checkLatch();
        if (RingWork.goesRound(call.kind())) {
            ring.run(call, call.sendSegment(), call.recvSegment(), call.bytes());
        } else {
            if (call.kind().isCollective()) {
                ring.compareCalls(call);
            }
            transfers.add(call);
            runTransfers(call);
        }
        if (call.kind().isCollective()) {
            member.completed(call.number());
        }
    }

    @Override
    public void run(List<Call> batch) {
        Call first = batch.getFirst();
        member.checkLatch();
        if (batch.size() == 1) {
            run(first);
        } else if (first.kind().isMessage()) {
            batch.forEach(transfers::add);
            runTransfers(first);
        } else {
            MemorySegment whole = fusion.pack(batch);
            ring.run(first, whole, whole, whole.byteSize());
            fusion.unpack(batch);
            member.completed(batch.getLast().number());
        }
    }

    private void runTransfers(Call first) {
        try {
            exchange.run(transfers, first);
        } finally {
            transfers.clear();
        }
    }

    @Override
    public void release() {
        peerTable.release();
    }
}
