package io.github.nccl4j.model;

import java.util.List;

/** Waits for signals, which {@link Signal} and {@link PutSignal} raise, and uses them up. */
public record WaitSignal(List<From> signals) implements Operation {
    /** So many signals from one peer. */
    public record From(int peer, int count, int index, int context) {
        public From(int peer, int count) {
            this(peer, count, 0, 0);
        }
    }

    public WaitSignal {
        signals = List.copyOf(signals);
    }

    /** Waits for one signal from the peer. */
    public WaitSignal(int peer) {
        this(List.of(new From(peer, 1)));
    }
}
