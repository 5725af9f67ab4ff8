package io.github.nccl4j.tuning;

import io.github.nccl4j.spi.Tuner;
import io.github.nccl4j.spi.Tuner.Choice;
import io.github.nccl4j.spi.Tuner.Collective;

/**
 * An advisor that can be switched to another between calls, so that candidates are compared on one communicator. The engine
 * does not cache its answers. Switch on all ranks at the same place in their calls.
 */
public final class SwitchableAdvisor implements Tuner.Advisor {
    public static final Tuner.Advisor DEFAULT = always(Choice.DEFAULT);

    private final Tuner.Rank rank;
    private volatile Tuner.Advisor current = DEFAULT;

    public SwitchableAdvisor(Tuner.Rank rank) {
        this.rank = rank;
    }

    public static Tuner.Advisor always(Choice choice) {
        return (_, _) -> choice;
    }

    public Tuner.Rank rank() {
        return rank;
    }

    public void switchTo(Tuner.Advisor advisor) {
        current = advisor;
    }

    @Override
    public Choice choose(Collective collective, long bytes) {
        return current.choose(collective, bytes);
    }
}
