package io.github.nccl4j.cuda;

import io.github.nccl4j.stream.CudaGraph;

/**
 * Work recorded by {@link Stream#capture}. Until it is closed, a graph keeps its buffers and communicators alive, even
 * if they have been closed. Any thread may call.
 */
public final class Graph implements AutoCloseable {
    private final CudaGraph graph;

    Graph(CudaGraph graph) {
        this.graph = graph;
    }

    /** Enqueues the work again, after the earlier calls of each communicator in it. */
    public void launch(Stream stream) {
        graph.launch(stream.queue);
    }

    /** Returns at once. Replays already enqueued still run. */
    @Override
    public void close() {
        graph.close();
    }
}
