package io.github.nccl4j.resource;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.LocalRanks;
import io.github.nccl4j.contract.Fixture;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class OtherEngineTest {
    @Test
    void theRingEngineNamesTheEngineThatHasResources() {
        try (LocalRanks ranks = Fixture.HOST_RING.open(1)) {
            Communicator comm = ranks.getFirst();
            for (ThrowingCallable call : List.<ThrowingCallable>of(comm::resources, comm::properties, comm::teams)) {
                assertThatThrownBy(call)
                        .isInstanceOf(UnsupportedOperationException.class)
                        .hasMessageContaining("needs the libnccl engine");
            }
        }
    }
}
