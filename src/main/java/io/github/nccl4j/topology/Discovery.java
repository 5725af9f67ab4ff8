package io.github.nccl4j.topology;

import io.github.nccl4j.driver.Context;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.Map;
import java.util.Optional;

/** Finds this process's {@link RankLocation}. */
public final class Discovery {
    private static final long PROCESS_TOKEN = new SecureRandom().nextLong();

    private final SystemFiles files;
    private final Map<String, String> environment;

    /** Looks for {@code proc} and {@code sys} under the root. */
    public Discovery(Path root, Map<String, String> environment) {
        this.files = new SystemFiles(root);
        this.environment = environment;
    }

    public static Discovery ofThisProcess() {
        return new Discovery(Path.of("/"), System.getenv());
    }

    /** Describes a rank on host memory. Loads no native library. */
    public RankLocation onHost() {
        return site(Optional.empty());
    }

    public RankLocation on(Context gpu) {
        return site(Optional.of(GpuProbe.describe(gpu, files)));
    }

    private RankLocation site(Optional<Gpu> gpu) {
        return new RankLocation(host(), ProcessHandle.current().pid(), PROCESS_TOKEN, gpu, files.nics());
    }

    private Host host() {
        String name = files.hostName();
        String bootId = files.bootId();
        String chosen = environment.getOrDefault("NCCL4J_HOSTID", "");
        return new Host(
                // Machines that were cloned from one snapshot have the same boot id, so the name counts too.
                chosen.isEmpty() ? String.join("/", name, bootId, files.namespace("net")) : chosen,
                chosen.isEmpty() ? name : chosen,
                bootId,
                files.namespace("pid"),
                files.namespace("ipc"),
                files.namespace("user"),
                files.effectiveUid());
    }
}
