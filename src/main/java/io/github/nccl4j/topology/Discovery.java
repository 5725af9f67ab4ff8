package io.github.nccl4j.topology;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Driver;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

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

    /** Describes a rank on this GPU, or for null on host memory, for which it loads no native library. */
    public RankLocation locate(@Nullable Context device) {
        Optional<Gpu> gpu = Optional.ofNullable(device).map(this::describe);
        return new RankLocation(host(), ProcessHandle.current().pid(), PROCESS_TOKEN, gpu, files.nics());
    }

    private Host host() {
        String name = files.text("proc/sys/kernel/hostname");
        String bootId = files.text("proc/sys/kernel/random/boot_id");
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

    /** Asks the driver about a GPU and the others that this process sees, and NVML about the rest. Makes no context. */
    private Gpu describe(Context gpu) {
        String address = address(gpu);
        Nvml.Findings nvml = Nvml.ask(address);
        Set<String> peers = new HashSet<>(nvml.peers());
        for (Context other : Driver.devices()) {
            if (other.ordinal() != gpu.ordinal() && gpu.canReach(other)) {
                peers.add(address(other));
            } else {
                peers.remove(address(other));
            }
        }
        return new Gpu(gpu.uuid(), address, files.placeOf(address), peers, nvml.nvLinks());
    }

    private static String address(Context gpu) {
        return Nvml.pciAddress(
                gpu.attribute(CudaH.CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID()),
                gpu.attribute(CudaH.CU_DEVICE_ATTRIBUTE_PCI_BUS_ID()),
                gpu.attribute(CudaH.CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID()));
    }
}
