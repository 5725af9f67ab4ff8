package io.github.nccl4j.launch;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.nccl4j.testing.ChildJvm;
import io.github.nccl4j.testing.Mpirun;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MpirunTest {
    @ParameterizedTest
    @CsvSource({"OPEN_MPI, Open MPI", "MPICH, MPICH"})
    void twoJobsAtOnceEachAgreeOnAContactOfTheirOwn(Mpirun mpirun, String name) {
        try (ChildJvm first = mpirun.start(3, PrintPlacement.class);
                ChildJvm second = mpirun.start(2, PrintPlacement.class)) {
            assertThat(PrintPlacement.checkOneJob(first.await().output(), name, 3))
                    .isNotEqualTo(PrintPlacement.checkOneJob(second.await().output(), name, 2));
        }
    }
}
