package io.github.nccl4j.transport;

import io.github.nccl4j.transport.fifo.FifoLayout;
import io.github.nccl4j.transport.proxy.ProxiedEdges;
import org.jspecify.annotations.Nullable;

/**
 * One rank's ends of an edge out and an edge in, as its executor sees them.
 *
 * @param proxied those of the two that cross a network, if either does
 */
public record EdgePair(
        FifoLayout layout,
        EdgeEnd out,
        EdgeEnd in,
        @Nullable ProxiedEdges proxied) {
    /** Does a round of the proxy's work for these edges, as {@link ProxiedEdges#assist} does. */
    public boolean assistProxy() {
        return proxied != null && proxied.assist();
    }

    /** Tells the proxy to expect steps. */
    public void wakeProxy() {
        if (proxied != null) {
            proxied.wake();
        }
    }
}
