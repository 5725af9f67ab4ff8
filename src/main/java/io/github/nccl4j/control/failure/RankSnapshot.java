package io.github.nccl4j.control.failure;

import java.util.List;
import java.util.Optional;

/**
 * What a rank says of itself.
 *
 * @param completed the number of the last call that ran to its end, or {@link #UNKNOWN} on a GPU, which does not say
 * @param hostBytes what nccl4j holds in the rank's process, for all its communicators
 * @param deviceBytes the same on the rank's GPU, or {@link #UNKNOWN} if it has none
 * @param recent its last operations, oldest first
 */
public record RankSnapshot(
        RankProgress progress,
        long completed,
        String host,
        long pid,
        long hostBytes,
        long deviceBytes,
        List<RecordedCall> recent) {
    public static final long UNKNOWN = -1;

    public Optional<RecordedCall> last() {
        return recent.isEmpty() ? Optional.empty() : Optional.of(recent.getLast());
    }

    /** Returns what is worth passing on this much later: all but the earlier operations. */
    public RankSnapshot brief(long laterMillis) {
        List<RecordedCall> last =
                last().map(entry -> entry.olderBy(laterMillis)).stream().toList();
        return new RankSnapshot(progress, completed, host, pid, hostBytes, deviceBytes, last);
    }

    public String process() {
        return "process " + pid + " on " + host;
    }
}
