package io.github.nccl4j.net.rdma;

/** Memory that a device may reach: its address, and the keys that local work and a peer's work must give. */
record Registered(long address, int localKey, int remoteKey) {
    static final Registered NOTHING = new Registered(0, 0, 0);
}
