package io.github.nccl4j.cli.tune;

import io.github.nccl4j.spi.Tuner.Advisor;
import io.github.nccl4j.spi.Tuner.Collective;

/** Runs operations for the search. All ranks make the same calls and get the same figures, and so decide alike. */
interface ChoiceTimer {
    /** Returns the nanoseconds for one of so many calls in a row, on the slowest rank. */
    double time(Advisor advisor, Collective collective, long bytes, int calls);

    /** Throws unless a call gives the right result on every rank. */
    void check(Advisor advisor, Collective collective, long bytes);
}
