package io.github.nccl4j.engine.ring.transport;

import io.github.nccl4j.engine.ring.Link;
import io.github.nccl4j.memory.Allocation;
import org.jspecify.annotations.Nullable;

/**
 * One rank's end of an edge, as its executor sees it.
 *
 * @param deviceSlots with GPUDirect RDMA, device memory that takes the place of the link's slots
 */
public record End(
        EdgePlan edge, int peer, Link link, @Nullable Allocation deviceSlots) {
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
