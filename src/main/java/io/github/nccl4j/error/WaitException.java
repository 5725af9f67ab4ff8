package io.github.nccl4j.error;

/**
 * A wait for a stream, an event or a request ended early, at its time limit or by an interrupt. The work goes on and
 * can be waited for again. After an interrupt the thread's flag is still set.
 */
public final class WaitException extends Nccl4jException {
    private static final long serialVersionUID = 1L;

    public WaitException(String message) {
        super(message);
    }
}
