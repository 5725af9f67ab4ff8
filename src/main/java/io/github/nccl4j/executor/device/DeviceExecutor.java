package io.github.nccl4j.executor.device;

import io.github.nccl4j.algorithm.Batches;
import io.github.nccl4j.algorithm.RingLimits;
import io.github.nccl4j.algorithm.RingWork;
import io.github.nccl4j.algorithm.Transfers;
import io.github.nccl4j.algorithm.TunerCache;
import io.github.nccl4j.bindings.abi.AbiH;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.error.CudaException;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.stream.WorkQueue;
import io.github.nccl4j.sync.Shared;
import io.github.nccl4j.transport.PeerTable;
import java.util.List;

/** Runs one rank's operations, or a batch of them, as one kernel launch each. */
final class DeviceExecutor extends DeviceBackend {
    /** Larger ones fill the channels by themselves. */
    private static final long FUSED_BYTES = 1 << 20;

    private final Kernels kernels;
    private final PeerTable peerTable;
    private final RingLaunch ring;
    private final ExchangeLaunch exchange;
    private final Transfers transfers;
    private final KernelStatus status;
    private final List<Shared> held;

    DeviceExecutor(
            RankState rank,
            Kernels kernels,
            DeviceOptions options,
            PeerTable peerTable,
            TunerCache tunerCache,
            KernelStatus status,
            List<Shared> held) {
        super(peerTable.mesh().member(), null, rank.context());
        this.kernels = kernels;
        this.peerTable = peerTable;
        this.ring = new RingLaunch(rank, peerTable, options.workerThreads(), tunerCache);
        this.exchange = new ExchangeLaunch(rank, peerTable, options, kernels.exchange());
        this.transfers = new Transfers(peerTable.mesh().rank(), peerTable.mesh().size());
        this.status = status;
        this.held = held;
    }

    @Override
    public boolean mustFinishBeforeExit() {
        return peerTable.spansProcesses();
    }

    @Override
    public void check(Call call) {
        RingLimits.check(call, member.rank());
        kernels.functionFor(call);
    }

    @Override
    protected void prepare(Call call) {
        peerTable.prepare(call);
    }

    @Override
    protected void submitTogether(List<Call> calls, WorkQueue queue) {
        calls.forEach(this::prepare);
        Batches.of(calls, AbiH.NCCL4J_MAX_WORK(), FUSED_BYTES).forEach(batch -> submitBatch(batch, (CudaQueue) queue));
    }

    @Override
    protected void launch(List<Call> batch, CudaQueue queue) {
        Call first = batch.getFirst();
        Call last = batch.getLast();
        if (RingWork.goesRound(first.kind())) {
            ring.clear();
            for (int i = 0; i < batch.size(); i++) {
                ring.add(batch.get(i));
            }
            ring.launch(kernels.functionFor(first), first.stamps(), queue);
        } else {
            try {
                for (int i = 0; i < batch.size(); i++) {
                    transfers.add(batch.get(i));
                }
                exchange.launch(transfers, first, queue);
            } finally {
                transfers.clear();
            }
        }
        queue.willAnnounceEnd();
        if (last.completes() && !queue.isCapturing()) {
            status.launched(last.number());
        }
        if (last.kind().isCollective()) {
            peerTable.ends().wakeProxy();
        }
    }

    @Override
    public void release() {
        if (hasEnded()) {
            tearDown();
        } else {
            gpu().reclaimer().when(this::hasEnded, this::tearDown);
        }
    }

    private boolean hasEnded() {
        try {
            return callOrder().isIdle();
        } catch (CudaException faulted) {
            return true; // a fault ends all work in the context
        }
    }

    private void tearDown() {
        peerTable.release();
        exchange.release();
        held.forEach(Shared::release);
    }
}
