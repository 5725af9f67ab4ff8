package io.github.nccl4j.setup;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.algorithm.Ring;
import io.github.nccl4j.executor.device.DeviceOptions;
import org.jspecify.annotations.Nullable;

/**
 * The ring engine's tuning, which is not part of the API. All ranks must use the same.
 *
 * @param ring the order of the ranks, or null to search for the best
 */
public record RingOptions(
        Geometry host, DeviceOptions device, @Nullable Ring ring) {
    /** On the host one thread runs a rank, so more channels gain nothing. A FIFO of this size stays in a core's own cache. */
    public static final RingOptions DEFAULT =
            new RingOptions(new Geometry(1, 4, 64 << 10, 2, 1), DeviceOptions.DEFAULT, null);
}
