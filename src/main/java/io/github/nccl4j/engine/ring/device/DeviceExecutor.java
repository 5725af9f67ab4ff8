package io.github.nccl4j.engine.ring.device;

import io.github.nccl4j.bindings.abi.AbiH;
import io.github.nccl4j.control.Member;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.engine.ring.Advice;
import io.github.nccl4j.engine.ring.Batches;
import io.github.nccl4j.engine.ring.Transfers;
import io.github.nccl4j.engine.ring.Work;
import io.github.nccl4j.engine.ring.transport.Fabric;
import io.github.nccl4j.error.CudaException;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.stream.Lane;
import io.github.nccl4j.sync.Shared;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs one rank's operations, or a batch of them, as one kernel launch each. */
final class DeviceExecutor implements Backend.OnDevice {
    /** Larger ones fill the channels by themselves. */
    private static final long FUSED_BYTES = 1 << 20;

    private final Context context;
    private final Kernels kernels;
    private final Fabric fabric;
    private final RingLaunch ring;
    private final ExchangeLaunch exchange;
    private final Transfers transfers;
    private final Status status;
    private final List<Shared> held;
    private @Nullable Lane lane;

    DeviceExecutor(
            Launcher.Rank rank,
            Kernels kernels,
            DeviceOptions options,
            Fabric fabric,
            Advice advice,
            Status status,
            List<Shared> held) {
        this.context = rank.context();
        this.kernels = kernels;
        this.fabric = fabric;
        this.ring = new RingLaunch(rank, fabric, options.workerThreads(), advice);
        this.exchange = new ExchangeLaunch(rank, fabric, options, kernels.exchange());
        this.transfers = new Transfers(fabric.mesh().rank(), fabric.mesh().size());
        this.status = status;
        this.held = held;
    }

    @Override
    public Context context() {
        return context;
    }

    @Override
    public Lane openLane(Member member) {
        lane = Backend.OnDevice.super.openLane(member);
        return lane;
    }

    @Override
    public boolean mustFinishBeforeExit() {
        return fabric.spansProcesses();
    }

    @Override
    public void check(Call call) {
        kernels.functionFor(call);
    }

    @Override
    public void prepare(Call call) {
        fabric.prepare(call);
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
        if (Work.goesRound(call.kind())) {
            ring.add(call);
        } else {
            transfers.add(call);
        }
    }

    private void launch(Call first, Call last, CudaQueue queue) {
        if (Work.goesRound(first.kind())) {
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
            fabric.ends().wakeProxy();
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
            return lane == null || lane.isIdle();
        } catch (CudaException faulted) {
            return true; // a fault ends all work in the context
        }
    }

    private void tearDown() {
        fabric.release();
        exchange.release();
        held.forEach(Shared::release);
    }
}
