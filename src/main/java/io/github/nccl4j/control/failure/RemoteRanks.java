package io.github.nccl4j.control.failure;

import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The ranks of a job that share no memory with this one. Never called with the job's monitor held. */
public interface RemoteRanks {
    /** Tells them of the job's failure. */
    void failed(Failure failure);

    void refused(long call, String why);

    void departed();

    /** Returns the one that has departed after the fewest operations, as far as is known. */
    @Nullable
    RankProgress firstDeparture();

    /** Starts this rank's heartbeat. */
    void beat();

    /** Asks these ranks how far they are, and waits briefly for the answers. The job's failure ends the wait. */
    Survey survey(List<Integer> ranks);

    /** Asks also for their related communicators, failed or not. The result waits, so several can be under way. */
    Supplier<Survey> inquire(List<Integer> ranks);
}
