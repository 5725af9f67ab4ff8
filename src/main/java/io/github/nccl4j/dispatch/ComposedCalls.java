package io.github.nccl4j.dispatch;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.algorithm.ComposedPlanner;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.ComposedOperation;
import io.github.nccl4j.call.Features;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.model.Capabilities;
import io.github.nccl4j.model.Capability;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Operation;
import org.jspecify.annotations.Nullable;

/** Validates one rank's composed operations and plans their steps. After that they are calls like any other. */
final class ComposedCalls {
    private static final long DEVICE_SCRATCH_BYTES = 16 << 20;

    /** Small enough to stay in the cache between a round's steps. */
    private static final long HOST_SCRATCH_BYTES = 2 << 20;

    private final Validator validator;
    private final Capabilities capabilities;
    private final ComposedPlanner planner;
    private final ScratchBuffer scratch;

    ComposedCalls(Validator validator, Capabilities capabilities, @Nullable Device device) {
        this.validator = validator;
        this.capabilities = capabilities;
        this.planner = new ComposedPlanner(
                validator.rank, validator.size, device == null ? HOST_SCRATCH_BYTES : DEVICE_SCRATCH_BYTES);
        this.scratch = new ScratchBuffer(device, DataType.INT8);
    }

    /** Fills {@code call}, or throws. Does all that can be refused, the allocation of scratch included. */
    void check(Call call, Operation operation) {
        ComposedOperation composed = new ComposedValidator(validator, operation).check();
        Capability capability = capabilities.of(composed.feature(), composed.type(), composed.op());
        if (!capability.isSupported()) {
            throw new UnsupportedOperationException(
                    Features.method(composed.feature()) + " on rank " + validator.rank + ": " + capability.reason());
        }
        call.setComposed(composed, planner.steps(composed, bytes -> Internals.region(scratch.take(bytes))));
    }

    void close() {
        scratch.close();
    }
}
