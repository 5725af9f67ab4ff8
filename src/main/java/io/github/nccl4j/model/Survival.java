package io.github.nccl4j.model;

import java.util.List;
import java.util.OptionalLong;

/**
 * What a shrink found. All survivors get the same.
 *
 * @param oldRanks for each new rank, the rank that it had
 * @param lastCompletedCall the number of the last call on the old communicator whose result every survivor has, or 0 for
 *     none. Graph replays have no numbers of their own, so it says nothing about them. libnccl does not tell.
 */
public record Survival(List<Integer> oldRanks, OptionalLong lastCompletedCall) {
    public Survival {
        oldRanks = List.copyOf(oldRanks);
    }
}
