package io.github.nccl4j.model;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;

/** Settings for one {@link Configured} collective on libnccl. Immutable. What is not set follows the communicator. */
public final class CallConfig {
    private final Map<String, Object> fields;

    private CallConfig(Map<String, Object> fields) {
        this.fields = Collections.unmodifiableMap(new LinkedHashMap<>(fields));
    }

    public static Builder builder() {
        return new Builder();
    }

    /** Returns what has been set, by the names of {@code ncclCollConfig_t}'s fields. */
    public Map<String, Object> ncclFields() {
        return fields;
    }

    /** Builds a {@link CallConfig}. For one thread at a time. */
    public static final class Builder {
        private final Map<String, Object> fields = new LinkedHashMap<>();

        private Builder() {}

        public Builder minCtas(int blocks) {
            return set("minCTAs", Bounds.atLeast(1, "minCtas", blocks));
        }

        /** At most the communicator's own bound. */
        public Builder maxCtas(int blocks) {
            return set("maxCTAs", Bounds.atLeast(1, "maxCtas", blocks));
        }

        public Builder nvlsCtas(int blocks) {
            return set("nvlsCTAs", Bounds.atLeast(1, "nvlsCtas", blocks));
        }

        /** Must be the same for all collectives of a group. */
        public Builder cgaClusterSize(int blocks) {
            return set("cgaClusterSize", Bounds.atLeast(0, "cgaClusterSize", blocks));
        }

        /** Limits the algorithms, in libnccl's syntax. If none of them can do the call, it fails. */
        public Builder algorithms(String selection) {
            return set("algSelection", Bounds.cString("algorithms", selection));
        }

        /** Lets libnccl choose another algorithm where the selected ones cannot do the call. */
        public Builder algorithmFallback(boolean allowed) {
            return set("forceAlgSelection", !allowed);
        }

        public Builder ctaPolicy(CtaPolicy policy) {
            return set("CTAPolicy", Objects.requireNonNull(policy, "policy"));
        }

        /** Sets a value that libnccl passes to its profiler plugin. It reserves the negative ones. */
        public Builder profilerTag(long tag) {
            if (tag < 0) {
                throw new IllegalArgumentException("profilerTag cannot be negative, but is " + tag);
            }
            return set("userProfilerTag", tag);
        }

        public CallConfig build() {
            Bounds.ctasInOrder(fields);
            return new CallConfig(fields);
        }

        private Builder set(String field, Object value) {
            fields.put(field, value);
            return this;
        }
    }
}
