package io.github.nccl4j.executor.device;

import io.github.nccl4j.algorithm.Batches;
import io.github.nccl4j.algorithm.RingWork;
import io.github.nccl4j.algorithm.Transfers;
import io.github.nccl4j.algorithm.TunerCache;
import io.github.nccl4j.bindings.abi.AbiH;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.error.CudaException;
import io.github.nccl4j.stream.CallOrder;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.sync.Shared;
import io.github.nccl4j.transport.PeerTable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs one rank's operations, or a batch of them, as one kernel launch each. */
final class DeviceExecutor implements Backend.OnDevice {
    /** Larger ones fill the channels by themselves. */
    private static final long FUSED_BYTES = 1 << 20;

    private final Context context;
    private final Kernels kernels;
    private final PeerTable peerTable;
    private final RingLaunch ring;
    private final ExchangeLaunch exchange;
    private final Transfers transfers;
    private final KernelStatus status;
    private final List<Shared> held;
    private @Nullable CallOrder callOrder;

    DeviceExecutor(
            KernelLauncher.Rank rank,
            Kernels kernels,
            DeviceOptions options,
            PeerTable peerTable,
            TunerCache advice,
            KernelStatus status,
            List<Shared> held) {
        this.context = rank.context();
        this.kernels = kernels;
        this.peerTable = peerTable;
        this.ring = new RingLaunch(rank, peerTable, options.workerThreads(), advice);
        this.exchange = new ExchangeLaunch(rank, peerTable, options, kernels.exchange());
        this.transfers = new Transfers(peerTable.mesh().rank(), peerTable.mesh().size());
        this.status = status;
        this.held = held;
    }

    @Override
    public Context context() {
        return context;
    }

    @Override
    public CallOrder openCallOrder(Member member) {
        callOrder = Backend.OnDevice.super.openCallOrder(member);
        return callOrder;
    }

    @Override
    public boolean mustFinishBeforeExit() {
        return peerTable.spansProcesses();
    }

    @Override
    public void check(Call call) {
        kernels.functionFor(call);
    }

    @Override
    public void prepare(Call call) {
        peerTable.prepare(call);
    }

    @Override
    public List<List<Call>> batches(List<Call> calls) {
        return Batches.of(calls, AbiH.NCCL4J_MAX_WORK(), FUSED_BYTES);
    }

    @Override
    public void launch(Call call, CudaQueue queue) {
        ring.clear();
        add(call);
        launch(call, call, queue);
    }

    @Override
    public void launch(List<Call> batch, CudaQueue queue) {
        ring.clear();
        batch.forEach(this::add);
        launch(batch.getFirst(), batch.getLast(), queue);
    }

    private void add(Call call) {
        if (RingWork.goesRound(call.kind())) {
            ring.add(call);
        } else {
            transfers.add(call);
        }
    }

    private void launch(Call first, Call last, CudaQueue queue) {
        if (RingWork.goesRound(first.kind())) {
            ring.launch(kernels.functionFor(first), first.stamps(), queue);
        } else {
            try {
                exchange.launch(transfers, first, queue);
            } finally {
                transfers.clear();
            }
        }
        queue.willAnnounceEnd();
        if (last.kind().isCollective()) {
            status.launched(last.number());
            peerTable.ends().wakeProxy();
        }
    }

    @Override
    public void release() {
        if (hasEnded()) {
            tearDown();
        } else {
            context.reclaimer().when(this::hasEnded, this::tearDown);
        }
    }

    private boolean hasEnded() {
        try {
            return callOrder == null || callOrder.isIdle();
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
