package io.github.nccl4j.model;

import java.util.Optional;

/**
 * Whether a communicator can do something.
 *
 * @param reason why it is unsupported and what would do it, or else empty
 * @param neededMode the mode that it would take, if not the communicator's
 * @param neededEngine the engine that it would take, if not the communicator's
 */
public record Capability(Support support, String reason, Optional<Mode> neededMode, Optional<Engine> neededEngine) {
    /** How a thing is done. */
    public enum Support {
        /** By the engine itself. */
        NATIVE,
        /** By several of the engine's operations, in {@link Mode#HYBRID}. */
        COMPOSED,
        UNSUPPORTED
    }

    public boolean isSupported() {
        return support != Support.UNSUPPORTED;
    }
}
