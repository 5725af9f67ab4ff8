package io.github.nccl4j.spi;

import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.model.Plugin;

/**
 * Chooses how the ring engine cuts up the collectives that go round the ring. No choice changes a result's bits. Pass one
 * to {@link Config.Builder#plugin}, or provide it as a service and give its {@link #name} to {@link Config.Builder#tuner}
 * or {@code NCCL4J_TUNER}.
 *
 * <p>All ranks must choose alike. A call for which they do not fails the communicator, as does a choice out of bounds and
 * an advisor that throws.
 */
@FunctionalInterface
public interface Tuner extends Plugin {
    /**
     * Tells of a rank that is being made, and returns what chooses for it. Ranks call this at the same time. If it throws,
     * the communicator is not made.
     */
    Advisor opened(Rank rank);

    /** Returns a digest of whatever the choices depend on. Ranks on which it differs fail at start. */
    default String fingerprint() {
        return "";
    }

    /**
     * One rank of one communicator, and the bounds of a choice. All but {@code rank} are the same on every rank.
     *
     * @param maxThreads the size of block for which the communicator has reserved room, and 0 on host memory
     */
    record Rank(int rank, int size, Plan plan, int maxChannels, int maxThreads, int maxSliceBytes) {}

    /** Chooses for one rank. It is called by one thread at a time, which may be the one that made the call. */
    @FunctionalInterface
    interface Advisor {
        /**
         * Returns the same whenever it is asked the same, since answers are cached.
         *
         * @param bytes the size of the operation's larger buffer
         */
        Choice choose(Collective collective, long bytes);
    }

    /** The operations that can be tuned. */
    enum Collective {
        ALL_REDUCE,
        REDUCE_SCATTER,
        ALL_GATHER,
        BROADCAST,
        REDUCE
    }

    /**
     * How to run one operation. Each 0 leaves that part to the engine.
     *
     * @param channels over how many to spread it. One that is too small to give each of them a slice takes fewer.
     * @param threads those of a block that move data: a multiple of 32
     * @param sliceBytes the most that one step moves: a multiple of 128
     */
    record Choice(int channels, int threads, int sliceBytes) {
        /** What the engine does without a tuner. */
        public static final Choice DEFAULT = new Choice(0, 0, 0);

        public Choice {
            if (channels < 0) {
                throw new IllegalArgumentException("channels is " + channels + "; give 1 or more");
            }
            if (threads < 0 || threads % 32 != 0) {
                throw new IllegalArgumentException("threads is " + threads + "; give a positive multiple of 32");
            }
            if (sliceBytes < 0 || sliceBytes % 128 != 0) {
                throw new IllegalArgumentException(
                        "the slice has " + sliceBytes + " bytes; give a positive multiple of 128");
            }
        }
    }
}
