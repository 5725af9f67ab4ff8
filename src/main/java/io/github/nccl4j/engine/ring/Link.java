package io.github.nccl4j.engine.ring;

import io.github.nccl4j.memory.Allocation;

/** The memory of one edge, laid out by {@link FifoLayout}. Each end holds it until its own work has ended. */
public record Link(Allocation receiverPart, Allocation senderPart) {
    public Link retain() {
        receiverPart.retain();
        senderPart.retain();
        return this;
    }

    public void release() {
        receiverPart.release();
        senderPart.release();
    }
}
