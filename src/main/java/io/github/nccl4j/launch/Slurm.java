package io.github.nccl4j.launch;

import io.github.nccl4j.launch.Launch.Position;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the variables of an srun step. Those of the job, such as {@code SLURM_NTASKS}, may describe more tasks. */
final class Slurm {
    /** Step ids above this belong to the batch script, the interactive shell and the like. */
    private static final long LAST_NORMAL_STEP = 0xfffffff0L;

    private static final String TASKS = "SLURM_STEP_TASKS_PER_NODE";
    private static final Pattern TASK_RUN = Pattern.compile("([0-9]{1,9})(?:\\(x([0-9]{1,9})\\))?");

    private Slurm() {}

    /** A batch script has a {@code SLURM_PROCID} too, but it is one process. */
    static boolean isTask(Variables variables) {
        String step = variables.find("SLURM_STEP_ID").orElse("");
        if (!step.matches("[0-9]{1,10}") || Long.parseLong(step) > LAST_NORMAL_STEP) {
            return false;
        }
        // A script that was submitted from a step inherits that step's variables, but has its own list of local tasks.
        return !variables.find("SLURM_GTIDS").orElse("").equals("0") || tasksOn(node(variables), variables) == 1;
    }

    static Launch read(Variables variables) {
        int size = variables.number("SLURM_STEP_NUM_TASKS", 1, Integer.MAX_VALUE);
        int rank = variables.number("SLURM_PROCID", 0, size - 1);
        int node = node(variables);
        int localSize = tasksOn(node, variables);
        String jobId = String.join(
                "/",
                variables.text("SLURM_JOB_ID"),
                variables.text("SLURM_STEP_ID"),
                variables.find("SLURM_RESTART_COUNT").orElse("0"));
        // Only an arbitrary distribution puts rank 0 elsewhere than on the first node.
        boolean elsewhere = (rank == 0 && node != 0)
                || variables.find("SLURM_DISTRIBUTION").orElse("").startsWith("arbitrary");
        return new Launch(
                "Slurm",
                new Position(rank, size, variables.number("SLURM_LOCALID", 0, localSize - 1), localSize),
                Optional.of(jobId),
                variables.find("SLURM_STEP_NODELIST").filter(_ -> !elsewhere).map(Slurm::firstHost));
    }

    private static int node(Variables variables) {
        return variables.number("SLURM_NODEID", 0, Integer.MAX_VALUE);
    }

    /** {@code 4(x2),3} means two nodes with four tasks each, then one with three. */
    private static int tasksOn(int node, Variables variables) {
        long nodes = 0;
        for (String run : variables.text(TASKS).split(",", -1)) {
            Matcher parts = TASK_RUN.matcher(run);
            if (!parts.matches()) {
                break;
            }
            nodes += parts.group(2) == null ? 1 : Integer.parseInt(parts.group(2));
            if (node < nodes) {
                return Integer.parseInt(parts.group(1));
            }
        }
        throw variables.malformed(TASKS, "a list such as 4(x2),3 that covers node " + node);
    }

    /** {@code rack[1-2]-gpu[07,09],login} starts with {@code rack1-gpu07}. */
    private static String firstHost(String hostList) {
        return hostList.replaceAll("\\[([^\\],-]*)[^\\]]*]", "$1").split(",", -1)[0];
    }
}
