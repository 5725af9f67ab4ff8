package io.github.nccl4j.topology;

/** The ways from one rank to another, fastest first. */
public enum LinkKind {
    SAME_GPU,
    NVSWITCH,
    NVLINK,
    PCIE_SWITCH,
    HOST_BRIDGE,
    ACROSS_SOCKETS,
    HOST_MEMORY,
    NETWORK;

    /** Tells whether one rank's kernel can use the other's device memory. */
    public boolean isPeerToPeer() {
        return this != HOST_MEMORY && this != NETWORK;
    }
}
