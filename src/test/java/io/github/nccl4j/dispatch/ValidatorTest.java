package io.github.nccl4j.dispatch;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import org.junit.jupiter.api.Test;

/** The refusals that would otherwise need one GPU, or two. */
class ValidatorTest {
    private final Validator onGpuOne = new Validator(2, 4, 1);

    @Test
    void aHostBufferIsRefusedOnADevice() {
        try (Buffer host = Buffer.allocateHost(DataType.INT32, 4)) {
            assertThatThrownBy(() -> onGpuOne.check(new Call(), CallKind.ALL_REDUCE, host, host, ReduceOp.SUM, 0))
                    .hasMessageStartingWith("allReduce on rank 2: send is on the host but this rank works on GPU 1;");
        }
    }

    @Test
    void memoryOnAnotherDeviceIsRefused() {
        assertThatThrownBy(() -> onGpuOne.checkPlace(CallKind.ALL_GATHER, "recv", 0, "allocate()"))
                .hasMessage("allGather on rank 2: recv is on GPU 0 but this rank works on GPU 1; get one from the"
                        + " communicator's allocate()");
    }
}
