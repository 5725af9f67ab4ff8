package io.github.nccl4j.contract;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.testing.program.ProgramRun;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * Generated programs, whose later operations read the results of earlier ones. A failure prints its seed and its program.
 * {@code -Dnccl4j.test.programSeed} names the first seed, and {@code -Dnccl4j.test.programs} how many to run.
 */
public abstract class ProgramContract {
    private static final long FIRST_SEED = Long.getLong("nccl4j.test.programSeed", 0);

    private final Fixture fixture;
    private final int programs;
    private final List<Integer> sizes;

    /** Runs so many programs, one after another, on a communicator of each size. */
    protected ProgramContract(Fixture fixture, int programs, Integer... sizes) {
        this.fixture = fixture;
        this.programs = Integer.getInteger("nccl4j.test.programs", programs);
        this.sizes = List.of(sizes);
    }

    /** Waits for all ranks without running anything on the GPU, where the engine needs that. */
    protected void meet(Communicator comm) {}

    @Test
    void generatedProgramsLeaveAllMemoryAsTheReferenceDoes() {
        for (int ranks : sizes) {
            fixture.run(ranks, comm -> {
                for (long seed = FIRST_SEED; seed < FIRST_SEED + programs; seed++) {
                    ProgramRun.check(comm, seed, () -> meet(comm));
                }
            });
        }
    }
}
