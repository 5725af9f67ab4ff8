package io.github.nccl4j.model;

import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Settings for making a communicator. Immutable. What is not set is chosen, and the plan says how. */
public final class Config {
    private static final Config DEFAULTS = builder().build();

    private final Builder values;

    private Config(Builder values) {
        this.values = values;
    }

    public static Config defaults() {
        return DEFAULTS;
    }

    public static Builder builder() {
        return new Builder();
    }

    public Builder toBuilder() {
        return values.copy();
    }

    public Optional<Engine> engine() {
        return Optional.ofNullable(values.engine);
    }

    public Optional<MemoryKind> memory() {
        return Optional.ofNullable(values.memory);
    }

    public Duration timeout() {
        return values.timeout;
    }

    public OptionalInt maxCtas() {
        return values.maxCtas;
    }

    /** Builds a {@link Config}. For one thread at a time. */
    public static final class Builder {
        private @Nullable Engine engine;
        private @Nullable MemoryKind memory;
        private Duration timeout = Duration.ofMinutes(10);
        private OptionalInt maxCtas = OptionalInt.empty();

        private Builder() {}

        /** Names the engine. It is used, or making the communicator fails with the reason. */
        public Builder engine(Engine engine) {
            this.engine = Objects.requireNonNull(engine, "engine");
            return this;
        }

        /** Names the memory: {@link MemoryKind#DEVICE} or {@link MemoryKind#HOST}. */
        public Builder memory(MemoryKind memory) {
            if (Objects.requireNonNull(memory, "memory") == MemoryKind.PINNED_HOST) {
                throw new IllegalArgumentException(
                        "a communicator works on DEVICE or HOST memory; choose HOST, which takes pinned buffers too");
            }
            this.memory = memory;
            return this;
        }

        /** Sets how long an operation may make no progress before the communicator fails. The default is 10 minutes. */
        public Builder timeout(Duration timeout) {
            if (!timeout.isPositive()) {
                throw new IllegalArgumentException("the timeout must be positive, but is " + timeout);
            }
            this.timeout = timeout;
            return this;
        }

        /**
         * Bounds the blocks of threads that one rank's operation runs on its GPU, which leaves more of it for other
         * kernels and other communicators. Host memory uses no GPU, so it is within any bound.
         */
        public Builder maxCtas(int maxCtas) {
            if (maxCtas < 1) {
                throw new IllegalArgumentException("maxCtas must be at least 1, but is " + maxCtas);
            }
            this.maxCtas = OptionalInt.of(maxCtas);
            return this;
        }

        public Config build() {
            return new Config(copy());
        }

        private Builder copy() {
            Builder copy = new Builder();
            copy.engine = engine;
            copy.memory = memory;
            copy.timeout = timeout;
            copy.maxCtas = maxCtas;
            return copy;
        }
    }
}
