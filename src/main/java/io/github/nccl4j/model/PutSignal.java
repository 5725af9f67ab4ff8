package io.github.nccl4j.model;

/**
 * Writes {@code source} into a peer's window, and then raises a signal there. The peer makes no matching call, and has the
 * data once it has {@linkplain WaitSignal waited} for the signal. The source must itself lie in a symmetric window.
 *
 * @param signal names the peer
 */
public record PutSignal(Buffer source, PutTarget window, long offsetBytes, Signal signal) implements Operation {
    public PutSignal(Buffer source, PutTarget window, long offsetBytes, int peer) {
        this(source, window, offsetBytes, new Signal(peer));
    }
}
