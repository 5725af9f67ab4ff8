package io.github.nccl4j.spi;

import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.model.Plugin;

/**
 * Watches communicators. Pass one to {@link Config.Builder#plugin}, or provide it as a service and give its {@link #name}
 * to {@link Config.Builder#profilers} or {@code NCCL4J_PROFILER}.
 *
 * <p>It is called on a background thread, never on one that runs a collective.
 */
@FunctionalInterface
public interface Profiler extends Plugin {
    /** Tells of a new communicator, and returns what hears the rest of its life. */
    Observer opened(Rank rank);

    /** One rank of one communicator. */
    record Rank(String communicator, int rank, int size, Plan plan) {}

    /** Hears of one rank. */
    interface Observer {
        /** The last call. */
        default void closed() {}
    }
}
