package io.github.nccl4j.testing.process;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The real MPI launchers, kept to this machine's loopback. A test that uses one is skipped if it is not installed. */
@SuppressWarnings("ImmutableEnumChecker") // List.of is immutable
public enum Mpirun {
    OPEN_MPI("/usr/bin/mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
    MPICH("/usr/bin/mpirun.mpich", "-launcher", "fork", "-iface", "lo", "-hosts", "localhost");

    private static final Map<String, String> OPEN_MPI_ON_LOOPBACK =
            Map.of("OMPI_MCA_oob_tcp_if_include", "lo", "PRTE_MCA_prte_if_include", "lo");

    private final String usualPath;
    private final List<String> options;

    Mpirun(String usualPath, String... options) {
        this.usualPath = usualPath;
        this.options = List.of(options);
    }

    /** Runs a main class as each rank, and returns the launcher's status and all ranks' output. */
    public ChildProcess.Outcome run(int ranks, Class<?> main, String... arguments) {
        try (ChildProcess job = start(ranks, main, arguments)) {
            return job.await();
        }
    }

    public ChildProcess start(int ranks, Class<?> main, String... arguments) {
        String variable = "NCCL4J_TEST_" + name();
        String named = System.getenv(variable);
        assumeTrue(
                named != null || Files.exists(Path.of(usualPath)),
                "needs " + variable + " to name an mpirun, as scripts/install-mpi does");
        List<String> command = new ArrayList<>(List.of(named == null ? usualPath : named));
        command.addAll(options);
        command.addAll(List.of("-n", String.valueOf(ranks)));
        command.addAll(ChildProcess.command(List.of(ChildProcess.NATIVE_ACCESS), main.getName(), arguments));
        return ChildProcess.start(OPEN_MPI_ON_LOOPBACK, command);
    }
}
