package io.github.nccl4j.engine;

import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.profile.Recorder;
import io.github.nccl4j.stream.CudaQueue;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Shows a rank's accepted calls to its profilers, and a composed one as its messages. With no profiler, each method only
 * tests a field. {@link Recorder} says who may call, and in which order.
 */
public final class CallProfiler {
    /** The operations whose larger buffer has a part for each rank. */
    private static final Set<CallKind> HAVE_PARTS = EnumSet.of(
            CallKind.REDUCE_SCATTER, CallKind.ALL_GATHER, CallKind.ALL_TO_ALL, CallKind.GATHER, CallKind.SCATTER);

    static final CallProfiler OFF = new CallProfiler(null, 0);

    private final @Nullable Recorder recorder;
    private final int ranks;

    private CallProfiler(@Nullable Recorder recorder, int ranks) {
        this.recorder = recorder;
        this.ranks = ranks;
    }

    /** Throws if the configuration asks for a profiler that cannot run. */
    static CallProfiler open(Member member, Plan plan, @Nullable Context gpu, Config config) {
        return new CallProfiler(Recorder.open(member, plan, gpu, config), member.size());
    }

    public boolean isOn() {
        return recorder != null;
    }

    /** Takes the calls of one launch. */
    public void beforeLaunch(List<Call> batch, CudaQueue queue) {
        if (recorder != null && stage(recorder, batch)) {
            batch.getFirst().setStamps(recorder.beforeLaunch(queue));
        }
    }

    public void afterLaunch(List<Call> batch, CudaQueue queue) {
        if (recorder != null && isShown(batch)) {
            recorder.afterLaunch(queue);
        }
    }

    /** Notes that the batch is being queued on the host, and returns what {@link #started} and {@link #ended} take. */
    public int queued(List<Call> batch) {
        return recorder != null && stage(recorder, batch) ? recorder.queued() : Recorder.NO_SLOT;
    }

    public void started(int slot) {
        if (recorder != null) {
            recorder.started(slot);
        }
    }

    public void ended(int slot) {
        if (recorder != null) {
            recorder.ended(slot);
        }
    }

    public void close() {
        if (recorder != null) {
            recorder.close();
        }
    }

    private static boolean isShown(List<Call> batch) {
        return batch.getFirst().kind() != CallKind.COMPOSED;
    }

    private boolean stage(Recorder target, List<Call> batch) {
        for (int i = 0; isShown(batch) && i < batch.size(); i++) {
            stage(target, batch.get(i));
        }
        return isShown(batch);
    }

    /** Sizes and bus factors are those of nccl-tests. */
    private void stage(Recorder target, Call call) {
        CallKind kind = call.kind();
        boolean hasParts = HAVE_PARTS.contains(kind);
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
