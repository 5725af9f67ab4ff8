package io.github.nccl4j.tuning;

import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.spi.Tuner.Collective;

/** What one row of a table says. Its range of sizes includes both ends. */
public record Rule(CommunicatorShape shape, Collective collective, long minBytes, long maxBytes, Choice choice) {
    boolean covers(Collective asked, long bytes) {
        return asked == collective && minBytes <= bytes && bytes <= maxBytes;
    }

    boolean overlaps(Rule other) {
        return collective == other.collective
                && minBytes <= other.maxBytes
                && other.minBytes <= maxBytes
                && shape.meets(other.shape);
    }
}
