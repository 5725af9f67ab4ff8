package io.github.nccl4j.tuning;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.testing.GpuTest;
import java.util.Collections;
import org.junit.jupiter.api.Test;

@GpuTest
class DeviceTunerTest extends TunerContract {
    @Override
    protected LocalRanks open(int ranks, Config config) {
        return Communicator.initAll(
                Collections.nCopies(ranks, Device.get(0)),
                config.toBuilder().maxCtas(8).build());
    }

    /** Of 8 blocks, the first call takes 6. The second gets the last 2 on rank 0, and the first 3 on rank 1. */
    @Test
    void ranksThatDifferOnALaterCallOfALaunchFailWithoutWaiting() {
        Tuner tuner = rank -> (_, bytes) -> new Choice(bytes == 40_000 ? 6 : 2 + rank.rank(), 0, 0);
        assertAllFail(
                2,
                tuner,
                Reason.MISMATCH,
                "tuner's choices",
                comm -> withBuffer(comm, buffer -> fused(comm, buffer, buffer, 10_000, 8000)));
    }
}
