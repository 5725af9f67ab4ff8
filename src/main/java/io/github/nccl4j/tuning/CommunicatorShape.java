package io.github.nccl4j.tuning;

import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.text.Text;
import java.util.Locale;
import java.util.stream.Collectors;

/**
 * The communicators that a row is for.
 *
 * @param transport those of the edges, sorted and joined by {@code +}, or "" for any
 * @param maxChannels the channels that the communicator has, or 0 for any
 */
public record CommunicatorShape(MemoryKind memory, int ranks, String transport, int maxChannels) {
    public static CommunicatorShape of(Tuner.Rank rank) {
        String transport = rank.plan().edges().stream()
                .map(edge -> edge.transport().toLowerCase(Locale.ROOT))
                .distinct()
                .sorted()
                .collect(Collectors.joining("+"));
        return new CommunicatorShape(
                rank.plan().memory(), rank.size(), transport.isEmpty() ? "none" : transport, rank.maxChannels());
    }

    /** Returns whether some communicator has both shapes. */
    boolean meets(CommunicatorShape other) {
        return memory == other.memory
                && ranks == other.ranks
                && (transport.isEmpty() || other.transport.isEmpty() || transport.equals(other.transport))
                && (maxChannels == 0 || other.maxChannels == 0 || maxChannels == other.maxChannels);
    }

    @Override
    public String toString() {
        return "memory " + Text.name(memory) + ", ranks " + ranks + ", transport " + transport + ", max_channels "
                + maxChannels;
    }
}
