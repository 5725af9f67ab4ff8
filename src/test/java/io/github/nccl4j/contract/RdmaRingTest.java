package io.github.nccl4j.contract;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.nccl4j.model.Mode;
import io.github.nccl4j.transport.rdma.RdmaTransport;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;

/** One program, with an edge of each RDMA transport. {@code scripts/test-rdma} runs it in an emulator, which is slow. */
@Tag("rdma")
class RdmaRingTest extends ProgramContract {
    RdmaRingTest() {
        super(Fixture.onHost(Mode.HYBRID, "rdma", "rdma-send"), 1, 2);
    }

    @BeforeEach
    void assumeADevice() {
        Optional<String> problem = new RdmaTransport(RdmaTransport.Mode.WRITE, System.getenv()).problem();
        assumeTrue(problem.isEmpty(), problem::orElseThrow);
    }
}
