package io.github.nccl4j.model;

import java.util.List;

/**
 * What a communicator chose when it was made, and why.
 *
 * @param reason why this engine and this kind of memory
 * @param edges the directed links between ranks; none where the engine does not tell
 */
public record Plan(Engine engine, MemoryKind memory, String reason, List<Edge> edges) {
    public Plan {
        edges = List.copyOf(edges);
    }

    /**
     * How data gets from one rank to another.
     *
     * @param transport {@code P2P} for device memory, or {@code SHM} for host memory that both ranks reach
     * @param channels how many FIFOs run side by side; on a GPU each takes one block of threads
     */
    public record Edge(int from, int to, String transport, int channels, String reason) {}
}
