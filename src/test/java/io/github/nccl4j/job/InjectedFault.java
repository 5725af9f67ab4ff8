package io.github.nccl4j.job;

/**
 * One thing to do to a job.
 *
 * @param moment from 0 to 1, how far into the phase it happens
 * @param named whether the survivors name the lost ranks when they shrink
 */
record InjectedFault(Kind kind, Phase phase, int rank, double moment, boolean named) {
    enum Kind {
        KILL,
        STOP,
        /** The packets of the rank's host are dropped. */
        DROP,
        /** The links of the rank's host go down. */
        UNPLUG
    }

    enum Phase {
        START,
        TRANSFER,
        CLOSE
    }
}
