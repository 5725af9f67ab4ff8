package io.github.nccl4j.launch;

import java.util.HashMap;
import java.util.Map;

/** Variables as the launchers set them for rank 1 of 2 on one host. No name in them is ever resolved. */
final class Environments {
    static final String OPEN_MPI_5 = "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_LOCAL_RANK=1"
            + " OMPI_COMM_WORLD_LOCAL_SIZE=2 PMIX_RANK=1 PMIX_NAMESPACE=prterun-node-22513@1";
    static final String OPEN_MPI_4 =
            OPEN_MPI_5 + " PMIX_NAMESPACE=991690753 OMPI_MCA_orte_precondition_transports=1f8f1a60-20ba284c";
    static final String HYDRA = "MPI_LOCALNRANKS=2 MPI_LOCALRANKID=1 PMI_FD=11 PMI_RANK=1 PMI_SIZE=2";
    static final String TORCHRUN = "RANK=1 WORLD_SIZE=2 LOCAL_RANK=1 LOCAL_WORLD_SIZE=2 MASTER_ADDR=localhost"
            + " MASTER_PORT=29500 TORCHELASTIC_RUN_ID=none TORCHELASTIC_RESTART_COUNT=0";
    static final String OURS = "NCCL4J_RANK=1 NCCL4J_SIZE=2 NCCL4J_ADDR=:20000";
    static final String SBATCH =
            "SLURM_JOB_ID=3 SLURM_GTIDS=0 SLURM_LOCALID=0 SLURM_NODEID=0 SLURM_NTASKS=4 SLURM_PROCID=0 SLURM_TASKS_PER_NODE=4";

    /** A step of one task, as runs torchrun or an MPI launcher's daemon. */
    static final String SRUN_ONE = SBATCH + " SLURM_STEP_ID=0 SLURM_STEP_NODELIST=localhost SLURM_STEP_NUM_NODES=1"
            + " SLURM_STEP_NUM_TASKS=1 SLURM_STEP_TASKS_PER_NODE=1";

    static final String SRUN = SRUN_ONE
            + " SLURM_GTIDS=0,1 SLURM_PROCID=1 SLURM_LOCALID=1 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_TASKS_PER_NODE=2";

    private Environments() {}

    /** Reads words of the form NAME=VALUE. A name's last value holds. */
    static Map<String, String> of(String... assignments) {
        Map<String, String> environment = new HashMap<>();
        for (String assignment : String.join(" ", assignments).strip().split(" +", -1)) {
            String[] parts = assignment.split("=", 2);
            environment.put(parts[0], parts[1]);
        }
        return environment;
    }
}
