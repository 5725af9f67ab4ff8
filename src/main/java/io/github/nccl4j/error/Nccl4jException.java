package io.github.nccl4j.error;

import org.jspecify.annotations.Nullable;

/** A failure of the machine, a native library or a peer, as opposed to a bad argument. */
public class Nccl4jException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public Nccl4jException(String message) {
        super(message);
    }

    public Nccl4jException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
