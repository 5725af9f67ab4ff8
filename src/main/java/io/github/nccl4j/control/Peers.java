package io.github.nccl4j.control;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The ranks of a job that share no memory with this one. Never called with the job's monitor held. */
interface Peers {
    /** Tells them of the job's failure. */
    void failed(Failure failure);

    void refused(long call, String why);

    void departed();

    /** Returns the one that has departed after the fewest operations, as far as is known. */
    @Nullable
    Progress firstDeparture();

    /** Asks these ranks how far they are, and waits briefly for the answers. */
    Survey survey(List<Integer> ranks);
}
