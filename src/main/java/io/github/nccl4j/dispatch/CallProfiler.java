package io.github.nccl4j.dispatch;

import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.engine.CallKind;
import io.github.nccl4j.engine.RankContext;
import io.github.nccl4j.profile.Recorder;
import io.github.nccl4j.stream.CudaQueue;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Shows a rank's accepted calls to its profilers. With none, each method only tests a field. {@link Recorder} says who may
 * call, and in which order.
 */
public final class CallProfiler {
    private final @Nullable Recorder recorder;
    private final int ranks;

    /** Throws if the configuration asks for a profiler that cannot run. */
    public CallProfiler(RankContext rankContext) {
        this.ranks = rankContext.member().size();
        this.recorder = Recorder.open(
                rankContext.member(),
                rankContext.plan(),
                rankContext.backend() instanceof Backend.OnDevice device ? device.context() : null,
                rankContext.config());
    }

    public boolean isOn() {
        return recorder != null;
    }

    public void beforeLaunch(Call call, CudaQueue queue) {
        if (recorder != null) {
            stage(recorder, call);
            call.setStamps(recorder.beforeLaunch(queue));
        }
    }

    public void beforeLaunch(List<Call> batch, CudaQueue queue) {
        if (recorder != null) {
            batch.forEach(call -> stage(recorder, call));
            batch.getFirst().setStamps(recorder.beforeLaunch(queue));
        }
    }

    public void afterLaunch(CudaQueue queue) {
        if (recorder != null) {
            recorder.afterLaunch(queue);
        }
    }

    /** Runs the call on this thread. */
    public void run(Backend.OnHost host, Call call) {
        if (recorder == null) {
            host.run(call);
            return;
        }
        stage(recorder, call);
        int slot = recorder.queued();
        recorder.started(slot);
        try {
            host.run(call);
        } finally {
            recorder.ended(slot);
        }
    }

    /** Notes that the batch is being queued, and returns its work, which any thread may then run once. */
    public Runnable queue(Backend.OnHost host, List<Call> batch) {
        if (recorder == null) {
            return () -> host.run(batch);
        }
        batch.forEach(call -> stage(recorder, call));
        int slot = recorder.queued();
        return () -> {
            recorder.started(slot);
            try {
                host.run(batch);
            } finally {
                recorder.ended(slot);
            }
        };
    }

    public void close() {
        if (recorder != null) {
            recorder.close();
        }
    }

    /** Sizes and bus factors are those of nccl-tests. */
    private void stage(Recorder target, Call call) {
        CallKind kind = call.kind();
        boolean hasParts =
                switch (kind) {
                    case REDUCE_SCATTER, ALL_GATHER, ALL_TO_ALL, GATHER, SCATTER -> true;
                    case ALL_REDUCE, BROADCAST, REDUCE, BARRIER, SEND, RECV, PUT_SIGNAL, SIGNAL, WAIT_SIGNAL -> false;
                };
        double toOthers = (ranks - 1.0) / ranks;
        boolean hasPeer = kind.hasRoot() || (!kind.isCollective() && kind != CallKind.WAIT_SIGNAL);
        target.stage(
                kind.method(),
                call.number(),
                call.type(),
                kind.reduces() ? call.op() : null,
                hasPeer ? call.root() : -1,
                call.count(),
                hasParts ? call.bytes() * ranks : call.bytes(),
                kind == CallKind.ALL_REDUCE ? 2 * toOthers : hasParts ? toOthers : 1);
    }
}
