package io.github.nccl4j.transport;

import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.transport.fifo.FifoMemory;
import org.jspecify.annotations.Nullable;

/**
 * One rank's end of an edge, as its executor sees it.
 *
 * @param deviceSlots with GPUDirect RDMA, device memory that takes the place of the link's slots
 */
public record EdgeEnd(
        EdgePlan edge, int peer, FifoMemory link, @Nullable Allocation deviceSlots) {
    void retain() {
        link.retain();
        if (deviceSlots != null) {
            deviceSlots.retain();
        }
    }

    void release() {
        link.release();
        if (deviceSlots != null) {
            deviceSlots.release();
        }
    }
}
