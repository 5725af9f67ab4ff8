package io.github.nccl4j.profile;

import io.github.nccl4j.spi.Profiler;

/** The profiler {@code jfr}. It leaves the events to another class, so that it loads in a runtime without them. */
final class Jfr implements Profiler {
    @Override
    public String name() {
        return "jfr";
    }

    @Override
    public Observer opened(Rank rank) {
        return JfrEvents.open(rank);
    }
}
