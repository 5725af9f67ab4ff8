package io.github.nccl4j.error;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A communicator has failed, for good. Outputs and in-place inputs of its unfinished operations are undefined, and it
 * refuses later calls with the same reason.
 */
public final class CommunicationException extends Nccl4jException {
    private static final long serialVersionUID = 1L;

    /** Why a communicator failed. Later releases may add reasons. */
    public enum Reason {
        /** Nothing moved for the configured time. */
        TIMEOUT,
        /** Ranks disagreed on a call, or only some of them had it refused. */
        MISMATCH,
        /** A rank aborted, was interrupted, or closed while others still needed it. */
        ABORTED,
        /** The device, a library or a transport reported an error. */
        SYSTEM
    }

    private final Reason reason;
    private final int[] ranks;

    public CommunicationException(Reason reason, List<Integer> ranks, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.reason = reason;
        this.ranks = ranks.stream().mapToInt(Integer::intValue).toArray();
    }

    public Reason reason() {
        return reason;
    }

    /** Returns the ranks that the failure points to, such as those that never called. Empty if that is unknown. */
    public List<Integer> ranks() {
        return Arrays.stream(ranks).boxed().toList();
    }
}
