package io.github.nccl4j.topology;

/**
 * A network port that is up.
 *
 * @param name the interface's name, or the RDMA device's if it has no interface
 * @param rdmaDevice its name for libibverbs, or empty if it does no RDMA
 * @param megabitsPerSecond 0 if unknown
 */
public record Nic(String name, String rdmaDevice, PciPlace place, int megabitsPerSecond) {
    public boolean doesRdma() {
        return !rdmaDevice.isEmpty();
    }
}
