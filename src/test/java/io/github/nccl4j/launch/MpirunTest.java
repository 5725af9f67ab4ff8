package io.github.nccl4j.launch;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.testing.process.ChildProcess;
import io.github.nccl4j.testing.process.Mpirun;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MpirunTest {
    @ParameterizedTest
    @CsvSource({"OPEN_MPI, Open MPI", "MPICH, MPICH"})
    void twoJobsAtOnceEachAgreeOnAContactOfTheirOwn(Mpirun mpirun, String name) {
        try (ChildProcess first = mpirun.start(3, PrintPlacement.class);
                ChildProcess second = mpirun.start(2, PrintPlacement.class)) {
            assertThat(PrintPlacement.checkOneJob(first.await().output(), name, 3))
                    .isNotEqualTo(PrintPlacement.checkOneJob(second.await().output(), name, 2));
        }
    }
}
