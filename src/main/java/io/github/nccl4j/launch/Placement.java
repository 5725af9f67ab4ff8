package io.github.nccl4j.launch;

import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.launch.Launch.Position;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * This process's place in its job.
 *
 * @param launcher the launcher's name, for users
 * @param localRank the place among the {@code localSize} ranks of this host
 * @param contact nothing if the size is 1
 */
public record Placement(String launcher, int rank, int size, int localRank, int localSize, Optional<Contact> contact) {

    /** Not {@code TMPDIR}, which can differ between tasks, nor the home directory, which a container may lack. */
    private static final Path KEY_DIRECTORY = Path.of("/tmp");

    /**
     * Reads the launcher's variables and ours.
     *
     * @throws Nccl4jException naming the variable or file that is missing or malformed, and the fix
     */
    public static Placement from(Map<String, String> environment) {
        return from(environment, KEY_DIRECTORY, Launch::hydraJobId);
    }

    static Placement from(Map<String, String> environment, Path keyDirectory, Supplier<Optional<String>> hydraJobId) {
        Variables variables = new Variables(environment);
        Launch launch = Launch.read(variables, hydraJobId);
        Position at = launch.position();
        Optional<Contact> contact =
                at.size() == 1 ? Optional.empty() : Optional.of(Contact.of(launch, variables, keyDirectory));
        return new Placement(launch.launcher(), at.rank(), at.size(), at.localRank(), at.localSize(), contact);
    }
}
