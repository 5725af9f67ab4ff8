package io.github.nccl4j.engine.ring.setup;

import io.github.nccl4j.engine.ring.Geometry;
import io.github.nccl4j.engine.ring.Ring;
import io.github.nccl4j.engine.ring.device.DeviceOptions;
import io.github.nccl4j.engine.ring.host.HostStation;
import org.jspecify.annotations.Nullable;

/**
 * The ring engine's tuning, which is not part of the API. All ranks must use the same.
 *
 * @param ring the order of the ranks, or null to search for the best
 */
public record RingOptions(
        Geometry host, DeviceOptions device, @Nullable Ring ring) {
    public static final RingOptions DEFAULT = new RingOptions(HostStation.GEOMETRY, DeviceOptions.DEFAULT, null);
}
