package io.github.nccl4j.resource;

import io.github.nccl4j.text.Text;
import java.util.Objects;

/** Something that a device communicator sets aside for a kernel. Each kind names the C type of its handle. */
public sealed interface Requirement {
    /**
     * Zeroed memory on each rank, which its LSA team can reach: an {@code ncclDevResourceHandle}.
     *
     * @param alignment a power of two, up to 4,096
     */
    record Memory(long bytes, int alignment) implements Requirement {
        public Memory {
            Limits.require("the bytes of a Memory", bytes, 1, 1L << 38);
            if (Integer.bitCount(alignment) != 1 || alignment < 0 || alignment > 4096) {
                throw new IllegalArgumentException(
                        "an alignment must be a power of two up to 4,096, but is " + Text.number(alignment));
            }
        }
    }

    /** Barriers for a team within the LSA team: an {@code ncclLsaBarrierHandle}. */
    record LsaBarriers(Team team, int count) implements Requirement {
        public LsaBarriers {
            Limits.require("the count of LsaBarriers", count, 1, Integer.MAX_VALUE / (3L + team.size()));
        }
    }

    /** Barriers over the network: an {@code ncclGinBarrierHandle}. NCCL 2.31. */
    record GinBarriers(Team team, int count) implements Requirement {
        public GinBarriers {
            Limits.require("the count of GinBarriers", count, 1, Limits.MAX_COUNT / team.size());
        }
    }

    /** Consecutive signals: the first one's {@code ncclGinSignal_t}. NCCL 2.31. */
    record GinSignals(int count) implements Requirement {
        public GinSignals {
            Limits.require("the count of GinSignals", count, 1, Limits.MAX_COUNT);
        }
    }

    /** Consecutive counters: the first one's {@code ncclGinCounter_t}. NCCL 2.31. */
    record GinCounters(int count) implements Requirement {
        public GinCounters {
            Limits.require("the count of GinCounters", count, 1, Limits.MAX_COUNT);
        }
    }

    /**
     * Slots for NCCL's low-latency (LL) all-to-all: an {@code ncclLLA2AHandle}.
     *
     * @param maxElements how many elements one block receives in an epoch, from all peers together
     */
    record LowLatencyAllToAll(int blocks, int maxElements, int maxElementBytes) implements Requirement {
        public LowLatencyAllToAll {
            Limits.require("the blocks of a LowLatencyAllToAll", blocks, 1, Limits.MAX_COUNT);
            Limits.require("maxElements", maxElements, 1, Limits.MAX_COUNT);
            Limits.require("maxElementBytes", maxElementBytes, 1, 1 << 16);
            // libnccl works this out in an int.
            long slots = (long) maxElements * Math.ceilDiv(maxElementBytes, 8);
            Limits.require("the bytes of a LowLatencyAllToAll", blocks * (1 + 2 * slots) * 16, 1, Integer.MAX_VALUE);
        }
    }

    /** Multicast to a team within the LSA team: an {@code ncclMultimemHandle}. */
    record Multimem(Team team) implements Requirement {
        public Multimem {
            Objects.requireNonNull(team, "team");
        }
    }
}
