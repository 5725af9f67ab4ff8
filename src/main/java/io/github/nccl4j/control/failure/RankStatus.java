package io.github.nccl4j.control.failure;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What is known of one rank.
 *
 * @param snapshot its answer, or else the last that was heard from it
 * @param heardMillis how long ago that was
 */
public record RankStatus(int rank, Liveness state, @Nullable RankSnapshot snapshot, long heardMillis) {
    public enum Liveness {
        /** It answered. */
        ALIVE,
        /** It did not answer in time, but nothing shows that it has ended. */
        UNRESPONSIVE,
        /** Its connections ended without a word. */
        DEAD,
        /** It closed its communicator. */
        CLOSED,
        /** It has closed or died, and no rank that saw which is left. */
        GONE,
        /** There is no way to ask it. */
        UNKNOWN
    }

    public static RankStatus of(int rank, Liveness state) {
        return new RankStatus(rank, state, null, 0);
    }

    public static RankStatus of(RankSnapshot fresh, Liveness state) {
        return new RankStatus(fresh.progress().rank(), state, fresh, 0);
    }

    public Optional<RankSnapshot> known() {
        return Optional.ofNullable(snapshot);
    }

    /** Adds what another rank knows of the same one. A witness of its end outweighs those that only found it gone. */
    public RankStatus with(RankStatus other) {
        boolean witnessed = state == Liveness.GONE && (other.state == Liveness.DEAD || other.state == Liveness.CLOSED);
        RankStatus fresher =
                snapshot == null || (other.snapshot != null && other.heardMillis < heardMillis) ? other : this;
        return new RankStatus(rank, witnessed ? other.state : state, fresher.snapshot, fresher.heardMillis);
    }
}
