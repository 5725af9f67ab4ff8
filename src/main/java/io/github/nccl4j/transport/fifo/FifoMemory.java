package io.github.nccl4j.transport.fifo;

import io.github.nccl4j.memory.Allocation;

/** The memory of one edge, laid out by {@link FifoLayout}. Each end holds it until its own work has ended. */
public record FifoMemory(Allocation receiverPart, Allocation senderPart) {
    public FifoMemory retain() {
        receiverPart.retain();
        senderPart.retain();
        return this;
    }

    public void release() {
        receiverPart.release();
        senderPart.release();
    }
}
