package io.github.nccl4j.transport.rdma;

/** Memory that a device may reach: its address, and the keys that local work and a peer's work must give. */
record RegisteredMemory(long address, int localKey, int remoteKey) {
    static final RegisteredMemory NOTHING = new RegisteredMemory(0, 0, 0);
}
