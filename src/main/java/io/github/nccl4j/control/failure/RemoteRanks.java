package io.github.nccl4j.control.failure;

import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The ranks of a job that share no memory with this one. Never called with the job's monitor held. */
public interface RemoteRanks {
    /** For ranks to which there is no connection, or for none. They are told nothing, and cannot be asked. */
    RemoteRanks NONE = (ranks, _) -> () -> new Survey(ranks.stream()
            .map(rank -> RankStatus.of(rank, RankStatus.Liveness.UNKNOWN))
            .toList());

    /**
     * Asks these ranks how far they are. The result waits briefly for the answers, so several surveys can be under way.
     *
     * @param wide asks also for their related communicators, and goes on after the job's failure, which otherwise ends it
     */
    Supplier<Survey> survey(List<Integer> ranks, boolean wide);

    /** Tells them of the job's failure. Costs one read once that is done. */
    default void failed(Failure failure) {}

    default void refused(long call, String why) {}

    default void departed() {}

    /** Returns the one that has departed after the fewest operations, as far as is known. */
    default @Nullable RankProgress firstDeparture() {
        return null;
    }

    default void startHeartbeats() {}
}
