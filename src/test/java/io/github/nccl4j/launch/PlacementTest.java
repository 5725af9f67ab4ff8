package io.github.nccl4j.launch;

import static io.github.nccl4j.launch.Environments.HYDRA;
import static io.github.nccl4j.launch.Environments.OPEN_MPI_4;
import static io.github.nccl4j.launch.Environments.OPEN_MPI_5;
import static io.github.nccl4j.launch.Environments.OURS;
import static io.github.nccl4j.launch.Environments.SBATCH;
import static io.github.nccl4j.launch.Environments.SRUN;
import static io.github.nccl4j.launch.Environments.SRUN_ONE;
import static io.github.nccl4j.launch.Environments.TORCHRUN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.nccl4j.error.Nccl4jException;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PlacementTest {
    private static final String SECRET = "NCCL4J_SECRET=0123456789abcdef";
    private static final String SRUN_ON_THREE_HOSTS =
            SRUN + " SLURM_STEP_NUM_TASKS=11 SLURM_STEP_TASKS_PER_NODE=4(x2),3";

    @TempDir
    Path keys;

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "Open MPI |" + OPEN_MPI_4,
                "Open MPI |" + OPEN_MPI_5,
                "Open MPI |" + SBATCH + " " + OPEN_MPI_4,
                "Open MPI |" + SRUN_ONE + " " + OPEN_MPI_5,
                "MPICH |" + HYDRA,
                "MPICH |" + SRUN_ONE + " " + HYDRA,
                "Slurm |" + SRUN,
                "Slurm |" + SRUN + " PMI_RANK=1 PMI_SIZE=2 PMIX_RANK=1 RANK=1 WORLD_SIZE=2",
                "torchrun |" + TORCHRUN,
                "torchrun |" + SRUN_ONE + " " + TORCHRUN,
                "nccl4j |" + OURS,
                "nccl4j |" + SRUN_ONE + " " + OURS
            })
    void theInnermostLauncherPlacesARankOnOneHostWithNothingSet(String launcher, String variables) {
        Placement at = place(variables);
        assertThat(at).isEqualTo(new Placement(launcher, 1, 2, 1, 2, at.contact()));
        assertThat(at.contact().orElseThrow().host()).isEqualTo("127.0.0.1");
        assertThat(at.contact().orElseThrow().port()).isBetween(15_000, 29_000);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "HOME=/",
                "RANK=7",
                "NCCL4J_RANK=",
                SBATCH,
                SRUN + " " + SBATCH,
                SRUN_ONE + " SLURM_STEP_ID=4294967290"
            })
    void aProcessThatNoLauncherStartedIsAloneAndWritesNothing(String variables) {
        Placement at = place(variables);
        assertThat(at).isEqualTo(new Placement(at.launcher(), 0, 1, 0, 1, Optional.empty()));
        assertThat(at.launcher()).startsWith("none");
        assertThat(at.launcher().contains("srun")).isEqualTo(variables.contains("SLURM"));
        assertThat(keys).isEmptyDirectory();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                OPEN_MPI_4 + " | OMPI_MCA_orte_precondition_transports=other",
                OPEN_MPI_5 + " | PMIX_NAMESPACE=prterun-node-22514@1",
                SRUN + " | SLURM_JOB_ID=4",
                SRUN + " | SLURM_STEP_ID=1",
                SRUN + " | SLURM_RESTART_COUNT=1",
                TORCHRUN + " | MASTER_PORT=29501",
                TORCHRUN + " | TORCHELASTIC_RUN_ID=other",
                TORCHRUN + " | TORCHELASTIC_RESTART_COUNT=1",
                OURS + " | NCCL4J_ADDR=:20001"
            })
    void anotherJobOrARestartHasAnotherPortAndSecret(String job, String difference) {
        assertThat(contact(job)).usingRecursiveComparison().isEqualTo(contact(job));
        assertThat(contact(job, difference).port()).isNotEqualTo(contact(job).port());
        assertThat(contact(job, difference).secret()).isNotEqualTo(contact(job).secret());
    }

    @Test
    void torchrunsHostsAgreeThoughTheyCountRestartsDifferently() {
        String job = TORCHRUN + " WORLD_SIZE=4 " + SECRET;
        assertThat(contact(job, "RANK=3 TORCHELASTIC_RESTART_COUNT=1"))
                .usingRecursiveComparison()
                .isEqualTo(contact(job));
        assertThat(contact(job).host()).isEqualTo("localhost");
    }

    @Test
    void theDerivedPortIsNeverThatOfTorchsStore() {
        int port = contact(SRUN).port();
        assertThat(contact(SRUN, "MASTER_PORT=" + port).port()).isNotEqualTo(port);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ' ',
            value = {"a,b,c a", "gpu[07-09] gpu07", "r[1-2]-n[3,5],x r1-n3", "x,n[1-2] x"})
    void srunAcrossHostsMeetsOnItsFirstNode(String nodes, String first) {
        assertThat(contact(SRUN_ON_THREE_HOSTS, SECRET, "SLURM_STEP_NODELIST=" + nodes)
                        .host())
                .isEqualTo(first);
    }

    @ParameterizedTest
    @CsvSource({"0, 4", "1, 4", "2, 3"})
    void srunsTaskCountsAreReadForThisNode(int node, int tasks) {
        assertThat(place(SRUN_ON_THREE_HOSTS, SECRET, "SLURM_NODEID=" + node).localSize())
                .isEqualTo(tasks);
    }

    @ParameterizedTest
    @CsvSource({
        "localhost:80, localhost, 80",
        ":65535, 127.0.0.1, 65535",
        "[::1]:81, ::1, 81",
        "127.0.0.2,  127.0.0.2,",
        "::1, ::1,",
        "[::1%lo], ::1%lo,"
    })
    void theUsersAddressReplacesEitherHalf(String address, String host, Integer port) {
        Contact contact = contact(SRUN, "NCCL4J_ADDR=" + address);
        assertThat(contact.host()).isEqualTo(host);
        assertThat(contact.port()).isEqualTo(port == null ? contact(SRUN).port() : port);
    }

    @ParameterizedTest
    @ValueSource(strings = {"a:", "a:0", "a:65536", "a:b", "a:1:2:z", "tcp://a:1", "[::1", "[a]:1", "a,b", ":"})
    void aMalformedAddressIsNamed(String address) {
        assertThatThrownBy(() -> place(SRUN, "NCCL4J_ADDR=" + address))
                .hasMessageContainingAll("NCCL4J_ADDR is \"" + address + "\"", "HOST:PORT");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                OPEN_MPI_5 + " OMPI_COMM_WORLD_SIZE=4 | .*several hosts.*NCCL4J_ADDR to.*NCCL4J_SECRET_FILE to.*",
                HYDRA + " PMI_SIZE=4 NCCL4J_ADDR=localhost | .*rank, set NCCL4J_SECRET_FILE to.*",
                HYDRA + " PMI_SIZE=4 " + SECRET + " | .*set NCCL4J_ADDR to the name or address of rank 0's host",
                SRUN_ON_THREE_HOSTS + " | .*rank, set NCCL4J_SECRET_FILE to.*",
                SRUN_ON_THREE_HOSTS + " SLURM_PROCID=0 SLURM_NODEID=1 | .*set NCCL4J_ADDR to.*",
                SRUN_ON_THREE_HOSTS + " SLURM_NODEID=3 | SLURM_STEP_TASKS_PER_NODE is .*covers node 3",
                OURS + " NCCL4J_ADDR= | .*set NCCL4J_ADDR to rank 0's HOST:PORT.*",
                OURS + " NCCL4J_RANK=2 | NCCL4J_RANK is .2., but must be a whole number from 0 to 1",
                OURS + " NCCL4J_SIZE=99999999999 | NCCL4J_SIZE is .*from 1 up",
                OURS + " NCCL4J_SECRET=short | NCCL4J_SECRET holds 5 bytes.*",
                TORCHRUN + " LOCAL_RANK=-1 | LOCAL_RANK is .*",
                TORCHRUN + " WORLD_SIZE= | WORLD_SIZE is not set.*",
                "MPI_LOCALRANKID=0 MPI_LOCALNRANKS=2 PMI_ID=0 PMI_PORT=localhost:1 | .*leave out -pmi-port",
                "RANK=1 WORLD_SIZE=2 | RANK is set, but.*NCCL4J_RANK.*",
                "PMIX_RANK=0 | PMIX_RANK is set, but.*"
            })
    void whatIsMissingOrMalformedIsNamed(String variables, String message) {
        assertThatThrownBy(() -> place(variables))
                .isInstanceOf(Nccl4jException.class)
                .hasMessageMatching(message);
    }

    @Test
    void aRankThatCannotSeeHydrasProxyAsksForAPort() {
        assertThatThrownBy(() -> Placement.from(Environments.of(HYDRA), keys, Optional::empty))
                .hasMessageContaining("set NCCL4J_ADDR to rank 0's HOST:PORT");
    }

    private Contact contact(String... variables) {
        return place(variables).contact().orElseThrow();
    }

    private Placement place(String... variables) {
        return Placement.from(Environments.of(variables), keys, () -> Optional.of("localhost:36731"));
    }
}
