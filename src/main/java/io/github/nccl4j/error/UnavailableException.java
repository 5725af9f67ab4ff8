package io.github.nccl4j.error;

import org.jspecify.annotations.Nullable;

/** Something that the call needs is missing or too old: a driver, a GPU, a library, a kernel or a JVM flag. */
public final class UnavailableException extends Nccl4jException {
    private static final long serialVersionUID = 1L;

    public UnavailableException(String message) {
        super(message);
    }

    public UnavailableException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
