package io.github.nccl4j.dispatch;

import io.github.nccl4j.model.Config;
import java.util.List;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * A backend whose ranks can form new communicators. It gets checked arguments, with the call order's lock held, and its own
 * communicator may have failed.
 */
public interface Regrouper {
    /** Returns null for a rank that has no colour. */
    @Nullable
    RankContext split(OptionalInt color, int key, Config config);

    /** The excluded ranks are in order, distinct, and not this one. */
    RankContext shrink(List<Integer> excluded, Config config);

    /** Returns the bytes of the id by which new ranks join the next {@link #grow}. */
    byte[] idForGrow();

    RankContext grow(int size, Config config);

    /**
     * Makes the regrouping in progress, and every later one, throw a {@code CommunicationException} with {@code ABORTED}.
     * It fails no communicator if none is in progress. Any thread may call, without the lock, and it never blocks.
     *
     * @param why goes on from "rank 2 ", as in "aborted the communicator"
     */
    default void cancel(String why) {}
}
