package io.github.nccl4j.topology;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Driver;
import java.util.HashSet;
import java.util.Set;

/** Asks the driver about a GPU and the others that this process sees, and NVML about the rest. Makes no context. */
final class GpuProbe {
    private GpuProbe() {}

    static Gpu describe(Context gpu, SystemFiles files) {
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
