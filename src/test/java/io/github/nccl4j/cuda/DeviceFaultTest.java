package io.github.nccl4j.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.contract.Fixture;
import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.testing.GpuTest;
import io.github.nccl4j.testing.process.ChildProcess;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A fault ends its process's use of the GPU, so it happens in a child. */
@GpuTest
class DeviceFaultTest {
    private static final String TRAP = """
            .version 7.0
            .target sm_70
            .address_size 64
            .visible .entry fault() {
              nanosleep.u32 1000000;
              trap;
            }
            """;

    @Test
    void aWaitBehindAKernelThatFaultsThrowsAndEverythingStillCloses() {
        try (ChildProcess child = ChildProcess.start(Map.of(), Faulting.class)) {
            ChildProcess.Outcome outcome = child.await();
            assertThat(outcome.status()).as(outcome.output()).isZero();
            assertThat(outcome.output()).containsPattern("threw: .*CUDA_ERROR_");
        }
    }

    static final class Faulting {
        private Faulting() {}

        public static void main(String[] arguments) {
            try (LocalRanks ranks = Fixture.DEVICE_RING.open(1);
                    Buffer buffer = ranks.getFirst().allocate(DataType.INT32, 8);
                    Stream stream = ranks.getFirst().newStream();
                    Module module = Module.load(Device.get(0), TRAP)) {
                ranks.getFirst().allReduce(buffer, buffer, ReduceOp.SUM, stream);
                module.kernel("fault").launch(stream, Grid.of(1, 1));
                ranks.getFirst().allReduce(buffer, buffer, ReduceOp.SUM, stream);
                stream.synchronize(Duration.ofSeconds(10));
            } catch (Nccl4jException e) {
                System.out.println("threw: " + e.getMessage());
            }
        }
    }
}
