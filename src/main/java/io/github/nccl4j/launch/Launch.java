package io.github.nccl4j.launch;

import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.launch.Launch.Position;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What the launcher itself says. It is recognised by its variables.
 *
 * @param jobId equal on all ranks, and different from that of any other job that is running; nothing if there is none
 * @param firstHost the host of rank 0, if the launcher names it
 */
record Launch(String launcher, Position position, Optional<String> jobId, Optional<String> firstHost) {
    record Position(int rank, int size, int localRank, int localSize) {
        static final Position ALONE = new Position(0, 1, 0, 1);

        boolean onOneHost() {
            return localSize == size;
        }
    }

    /** Launch nest, and the outer one's variables are inherited. So those that usually run innermost come first. */
    static Launch read(Variables variables, Supplier<Optional<String>> hydraJobId) {
        if (variables.has(Variables.RANK) || variables.has(Variables.SIZE)) {
            return ours(variables);
        }
        if (variables.has("TORCHELASTIC_RUN_ID")) {
            return torchrun(variables);
        }
        if (variables.has("OMPI_COMM_WORLD_RANK")) {
            return openMpi(variables);
        }
        // PMI_RANK would not tell, since srun --mpi=pmi2 sets it too.
        if (variables.has("MPI_LOCALRANKID")) {
            return hydra(variables, hydraJobId);
        }
        if (Slurm.isTask(variables)) {
            return Slurm.read(variables);
        }
        refuseUnknownLauncher(variables);
        String name = variables.has("SLURM_JOB_ID") ? "none (in a Slurm job, but not started by srun)" : "none";
        return new Launch(name, Position.ALONE, Optional.empty(), Optional.empty());
    }

    private static Launch ours(Variables variables) {
        boolean local = variables.has(Variables.LOCAL_RANK) || variables.has(Variables.LOCAL_SIZE);
        String localRank = local ? Variables.LOCAL_RANK : Variables.RANK;
        String localSize = local ? Variables.LOCAL_SIZE : Variables.SIZE;
        Position position = position(variables, Variables.RANK, Variables.SIZE, localRank, localSize);
        return new Launch("nccl4j", position, Optional.empty(), Optional.empty());
    }

    private static Launch torchrun(Variables variables) {
        Position position = position(variables, "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE");
        // The run id is "none" by default, but the store's port is this job's alone.
        String jobId = variables.text("TORCHELASTIC_RUN_ID") + "/" + variables.text("MASTER_PORT");
        if (position.onOneHost()) {
            // Each host's agent counts only the restarts that it caused, so hosts disagree on this number.
            jobId += "/" + variables.find("TORCHELASTIC_RESTART_COUNT").orElse("0");
        }
        return new Launch("torchrun", position, Optional.of(jobId), variables.find("MASTER_ADDR"));
    }

    private static Launch openMpi(Variables variables) {
        String world = "OMPI_COMM_WORLD_";
        Position position =
                position(variables, world + "RANK", world + "SIZE", world + "LOCAL_RANK", world + "LOCAL_SIZE");
        // Version 4's namespace has only 16 bits that tell jobs apart, but that version also draws a random number.
        String jobId = Stream.of("PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports")
                .flatMap(name -> variables.find(name).stream())
                .collect(Collectors.joining("/"));
        return new Launch("Open MPI", position, Optional.of(jobId).filter(id -> !id.isEmpty()), Optional.empty());
    }

    private static Launch hydra(Variables variables, Supplier<Optional<String>> jobId) {
        if (variables.has("PMI_PORT") && !variables.has("PMI_SIZE")) {
            throw new Nccl4jException("mpiexec -pmi-port does not tell a process the job's size; leave out -pmi-port");
        }
        Position position = position(variables, "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS");
        return new Launch("MPICH", position, jobId.get(), Optional.empty());
    }

    /** Otherwise each process of such a job would run as a job of its own, and get wrong sums. */
    private static void refuseUnknownLauncher(Variables variables) {
        for (String rank : List.of("RANK", "PMI_RANK", "PMIX_RANK")) {
            boolean ofMany = !rank.equals("RANK")
                    || !variables.find("WORLD_SIZE").orElse("1").equals("1");
            if (variables.has(rank) && ofMany) {
                throw new Nccl4jException(rank + " is set, but not by a launcher that nccl4j knows; set "
                        + Variables.RANK + ", " + Variables.SIZE + " and " + Variables.ADDR
                        + " for each process (rank 0 and size 1 to run alone)");
            }
        }
    }

    private static Position position(
            Variables variables, String rank, String size, String localRank, String localSize) {
        int ranks = variables.number(size, 1, Integer.MAX_VALUE);
        int own = variables.number(rank, 0, ranks - 1);
        int localRanks = variables.number(localSize, 1, ranks);
        return new Position(own, ranks, variables.number(localRank, 0, localRanks - 1), localRanks);
    }

    /** MPICH puts no job id in the environment. Each host's ranks descend from a proxy, whose command line has the host and port
     * of the job's mpiexec. */
    static Optional<String> hydraJobId() {
        return Stream.iterate(
                        ProcessHandle.current(),
                        Objects::nonNull,
                        process -> process.parent().orElse(null))
                .map(ProcessHandle::info)
                .filter(info -> info.command().orElse("").contains("hydra_pmi_proxy"))
                .findFirst()
                .flatMap(ProcessHandle.Info::arguments)
                .flatMap(arguments -> Stream.of(arguments)
                        .dropWhile(argument -> !argument.equals("--control-port"))
                        .skip(1)
                        .findFirst());
    }
}
