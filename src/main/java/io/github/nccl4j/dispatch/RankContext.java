package io.github.nccl4j.dispatch;

import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.model.Survival;
import org.jspecify.annotations.Nullable;

/**
 * A rank that an engine has made: all that a communicator is built from.
 *
 * @param regrouper null if only the engine connects the ranks, so that it must regroup them itself
 * @param survival null unless a shrink through the regrouper made the rank
 */
public record RankContext(
        Member member,
        Backend backend,
        Plan plan,
        Config config,
        @Nullable Regrouper regrouper,
        @Nullable Survival survival) {
    public RankContext(Member member, Backend backend, Plan plan, Config config) {
        this(member, backend, plan, config, null, null);
    }

    public RankContext with(Regrouper other) {
        return new RankContext(member, backend, plan, config, other, survival);
    }

    public RankContext with(Survival found) {
        return new RankContext(member, backend, plan, config, regrouper, found);
    }
}
