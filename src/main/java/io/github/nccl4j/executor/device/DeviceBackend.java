package io.github.nccl4j.executor.device;

import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.ComposedStep;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.dispatch.Backend;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Mode;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.profile.Recorder;
import io.github.nccl4j.stream.CallOrder;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.stream.WorkQueue;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What both engines do alike on a GPU: put a launch in its place on a stream, show it to the profilers, and fold. */
public abstract class DeviceBackend extends Backend {
    private final Context context;
    private @Nullable DeviceFolder folder;

    protected DeviceBackend(Member member, @Nullable CallOrder callOrder, Context context) {
        super(member, callOrder);
        this.context = context;
    }

    /** In the hybrid mode this loads a kernel, which may wait for the device to be idle. */
    @Override
    public final void open(Plan plan, Config config) {
        super.open(plan, config);
        if (config.mode().orElse(Mode.NATIVE) == Mode.HYBRID) {
            folder = new DeviceFolder(context, config.timeout());
        }
    }

    @Override
    public final Context gpu() {
        return context;
    }

    /** Enqueues calls that run as one, on a queue that has {@linkplain CudaQueue#begin begun} a piece of work. */
    protected abstract void launch(List<Call> batch, CudaQueue queue);

    @Override
    protected final void submitOne(Call call, WorkQueue queue) {
        prepare(call);
        submitBatch(call.alone(), (CudaQueue) queue);
    }

    protected final void submitBatch(List<Call> batch, CudaQueue queue) {
        try (var _ = callOrder().begin(queue, batch.get(0).completes() ? batch.size() : 0)) {
            for (int i = 0; i < batch.size(); i++) {
                batch.get(i).useOn(queue);
            }
            Recorder recorder = recorder();
            if (recorder == null) {
                launch(batch, queue);
            } else {
                recorder.beforeLaunch(batch, queue);
                launch(batch, queue);
                recorder.afterLaunch(queue);
            }
        }
    }

    @Override
    protected final void submitFold(ComposedStep.Fold fold, WorkQueue queue) {
        CudaQueue stream = (CudaQueue) queue;
        try (var _ = callOrder().begin(stream, 0)) {
            Objects.requireNonNull(folder).launch(fold, stream);
        }
    }
}
