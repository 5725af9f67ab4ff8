package io.github.nccl4j.model;

/**
 * Raises a signal at a peer, which counts it for its {@link WaitSignal}. A communicator has one index and one context,
 * both 0, unless its configuration asks for more.
 */
public record Signal(int peer, int index, int context) implements Operation {
    public Signal(int peer) {
        this(peer, 0, 0);
    }
}
