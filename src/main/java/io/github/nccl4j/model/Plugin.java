package io.github.nccl4j.model;

/** What {@link Config.Builder#plugin} takes. Implement one of its subtypes in {@code io.github.nccl4j.spi}, not this. */
public interface Plugin {
    /** Returns the name by which settings choose it, and by which messages call it. */
    default String name() {
        return getClass().getName();
    }
}
