package io.github.nccl4j.dispatch;

import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.call.ComposedStep;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.profile.Recorder;
import io.github.nccl4j.stream.CallOrder;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.stream.HostQueue;
import io.github.nccl4j.stream.WorkQueue;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One rank of an engine, and all that dispatch knows of it. It gets validated calls from the holder of the {@link
 * CallOrder}'s lock, in the order in which they must run.
 */
public abstract class Backend {
    /** One of a group's calls, which nobody else changes, and where it goes. */
    public record GroupCall(Backend backend, Call call, WorkQueue queue) {}

    protected final Member member;
    private final CallOrder callOrder;
    private @Nullable Recorder recorder;

    /** For calls that name no stream. Made on first need, as a GPU has few hardware queues. */
    private @Nullable WorkQueue ownQueue;

    /** Without a call order of the engine's own, it makes one whose last holder {@linkplain #release releases} the engine. */
    protected Backend(Member member, @Nullable CallOrder own) {
        this.member = member;
        this.callOrder = own != null
                ? own
                : new CallOrder(member, () -> {
                    member.depart();
                    release();
                });
    }

    /** Starts what the configuration asks for beside the engine. Comes before the first call. */
    public void open(Plan plan, Config config) {
        recorder = Recorder.open(member, plan, gpu(), config);
    }

    /** Returns the rank's GPU, or null on host memory. */
    public abstract @Nullable Context gpu();

    public final CallOrder callOrder() {
        return callOrder;
    }

    /** Returns null unless the rank is profiled. */
    public final @Nullable Recorder recorder() {
        return recorder;
    }

    public final WorkQueue ownQueue() {
        if (ownQueue == null) {
            Context gpu = gpu();
            ownQueue = gpu == null ? new HostQueue() : CudaQueue.create(gpu);
        }
        return ownQueue;
    }

    public final void closeOwnQueue() {
        if (ownQueue != null) {
            ownQueue.close();
        }
    }

    /** Throws if the engine cannot do this call. Nothing has been started, and the call counts as refused. */
    public abstract void check(Call call);

    /**
     * Enqueues an accepted call behind the rank's earlier ones. The caller fills the object again afterwards. Whatever this
     * throws fails the job.
     */
    public final void submit(Call call, WorkQueue queue) {
        if (call.kind() != CallKind.COMPOSED) {
            submitOne(call, queue);
            return;
        }
        beginComposed(call, queue);
        for (ComposedStep step : call.steps()) {
            switch (step) {
                case ComposedStep.Exchange exchange -> submitTogether(call.messages(exchange), queue);
                case ComposedStep.Fold fold -> submitFold(fold, queue);
            }
        }
        endComposed(call, queue);
    }

    /** Runs an accepted call to its end on this thread, if that is faster than to submit it and wait. Returns whether. */
    public boolean runOnCaller(Call call) {
        return false;
    }

    protected abstract void submitOne(Call call, WorkQueue queue);

    /** Enqueues calls that may be fused and run side by side. Nobody else changes them. */
    protected abstract void submitTogether(List<Call> calls, WorkQueue queue);

    protected abstract void submitFold(ComposedStep.Fold fold, WorkQueue queue);

    /** Does what a call needs before it takes its place on a stream, which may involve a peer's process. */
    protected void prepare(Call call) {}

    /** Has the ranks compare headers, so that those that disagree fail at once and not when their messages time out. */
    protected void beginComposed(Call call, WorkQueue queue) {
        // The first exchange has every peer, and these are connected before a kernel waits for any.
        if (!call.steps().isEmpty() && call.steps().getFirst() instanceof ComposedStep.Exchange first) {
            call.messages(first).forEach(this::prepare);
        }
        submitOne(call.opening(), queue);
    }

    /** Has them do so again, so that the call completes on a rank only once all have taken all their steps. */
    protected void endComposed(Call call, WorkQueue queue) {
        submitOne(call, queue);
    }

    /**
     * Returns how to submit a group, once its calls have been accepted. All its ranks have this engine. Throws to refuse
     * them.
     */
    public Runnable planGroup(List<GroupCall> items) {
        return new PerRankGroup(items)::submit;
    }

    /** Like {@link #planGroup}, for an estimate of the group's time. */
    public Supplier<Duration> planSimulation(List<GroupCall> items) {
        throw new UnsupportedOperationException("only the libnccl engine can simulate a group");
    }

    /** Returns how to split, shrink and grow, if the engine can. */
    public Optional<Regrouper> regrouper() {
        return Optional.empty();
    }

    /** Returns whether other processes need this one until its work has ended, so that a close must wait for that. */
    public boolean mustFinishBeforeExit() {
        return false;
    }

    /**
     * Gives everything back once enqueued work has ended, and detaches from the job. Does not wait for that. No call
     * follows.
     */
    public abstract void release();
}
