package io.github.nccl4j.executor.host;

import io.github.nccl4j.algorithm.Batches;
import io.github.nccl4j.algorithm.RingLimits;
import io.github.nccl4j.algorithm.RingWork;
import io.github.nccl4j.algorithm.Transfers;
import io.github.nccl4j.algorithm.TunerCache;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.call.ComposedStep;
import io.github.nccl4j.dispatch.Backend;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.profile.Recorder;
import io.github.nccl4j.stream.HostQueue;
import io.github.nccl4j.stream.WorkQueue;
import io.github.nccl4j.sync.MemoryFaults;
import io.github.nccl4j.transport.PeerTable;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs one rank's operations on host memory: on a stream's thread, or on the caller's if that would only wait. */
public final class HostExecutor extends Backend {
    private final PeerTable peerTable;
    private final HostRing ring;
    private final HostExchange exchange;
    private final Transfers transfers;
    private final Fusion fusion;
    private final HostFolder folder = new HostFolder();

    public HostExecutor(PeerTable peerTable, TunerCache tunerCache) {
        super(peerTable.mesh().member(), null);
        PeerWaiter waiter = new PeerWaiter(peerTable);
        member.attach(waiter);
        this.peerTable = peerTable;
        this.ring = new HostRing(peerTable, waiter, tunerCache);
        this.exchange = new HostExchange(peerTable, waiter);
        this.transfers = new Transfers(member.rank(), member.size());
        this.fusion = new Fusion(member.size());
    }

    @Override
    public boolean mustFinishBeforeExit() {
        return peerTable.spansProcesses();
    }

    @Override
    public @Nullable Context gpu() {
        return null;
    }

    @Override
    public void check(Call call) {
        RingLimits.check(call, member.rank());
    }

    @Override
    protected void prepare(Call call) {
        peerTable.prepare(call);
    }

    @Override
    public boolean runOnCaller(Call call) {
        if (call.kind() == CallKind.COMPOSED || !callOrder().isIdle()) {
            return false;
        }
        prepare(call);
        call.hold();
        try {
            if (recorder() == null) {
                run(call.alone());
            } else {
                task(call.alone()).run();
            }
        } finally {
            call.release();
        }
        return true;
    }

    @Override
    protected void submitOne(Call call, WorkQueue queue) {
        prepare(call);
        submitBatch(call.copy().alone(), queue);
    }

    @Override
    protected void submitTogether(List<Call> calls, WorkQueue queue) {
        calls.forEach(this::prepare);
        Batches.of(calls, Fusion.MOST_CALLS, Fusion.MOST_BYTES).forEach(batch -> submitBatch(batch, queue));
    }

    private void submitBatch(List<Call> batch, WorkQueue queue) {
        submitTask(queue, batch.getFirst(), held -> {
            for (Call call : batch) {
                call.hold();
                held.onClose(call::release);
            }
            return task(batch);
        });
    }

    @Override
    protected void submitFold(ComposedStep.Fold fold, WorkQueue queue) {
        submitTask(queue, "a local fold", held -> {
            Allocation scratch = fold.scratch().allocation();
            scratch.retain();
            held.onClose(scratch::release);
            return () -> folder.run(fold);
        });
    }

    /** Queues the task that {@code make} returns. What that puts in the scope lasts until the task has ended. */
    private void submitTask(WorkQueue queue, Object what, Function<Scope, Runnable> make) {
        Scope held = new Scope();
        try {
            callOrder().retain();
            held.onClose(callOrder()::release);
            Runnable task = make.apply(held);
            callOrder().submit((HostQueue) queue, () -> {
                try {
                    task.run();
                } catch (RuntimeException | Error e) {
                    member.latch(what, e);
                } finally {
                    held.close();
                }
            });
        } catch (RuntimeException | Error e) {
            held.close();
            throw e;
        }
    }

    /** Tells the profilers that the batch is queued, and returns its work, which any thread may then run once. */
    private Runnable task(List<Call> batch) {
        Recorder recorder = recorder();
        if (recorder == null) {
            return () -> run(batch);
        }
        int slot = recorder.queued(batch);
        return () -> {
            recorder.started(slot);
            try {
                run(batch);
            } finally {
                recorder.ended(slot);
            }
        };
    }

    private void run(List<Call> batch) {
        Call first = batch.getFirst();
        member.checkLatch();
        if (!RingWork.goesRound(first.kind())) {
            runTransfers(batch);
        } else if (batch.size() == 1) {
            ring.run(first, first.sendSegment(), first.recvSegment(), first.bytes());
        } else {
            MemorySegment whole = fusion.pack(batch);
            ring.run(first, whole, whole, whole.byteSize());
            fusion.unpack(batch);
        }
        MemoryFaults.throwPending();
        if (first.completes()) {
            member.completed(batch.getLast().number());
        }
    }

    private void runTransfers(List<Call> batch) {
        Call first = batch.getFirst();
        if (first.kind().isCollective()) {
            ring.compareCalls(first);
        }
        try {
            for (int i = 0; i < batch.size(); i++) {
                transfers.add(batch.get(i));
            }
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
