package io.github.nccl4j.cuda;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.stream.CudaGraph;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.stream.HostQueue;
import io.github.nccl4j.stream.WorkQueue;
import io.github.nccl4j.sync.Waits;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;

/**
 * Work that runs in order: a CUDA stream, or for host memory a thread of its own. Any thread may call, virtual ones
 * included. Ranks wait for each other, so give each rank its own stream.
 *
 * <p>A wait throws {@link CommunicationException} if a communicator with work on the stream has failed. Once that has
 * been reported and the communicator closed, the stream can serve others.
 */
public final class Stream implements AutoCloseable {
    static {
        Internals.setStreamAccess(stream -> stream.queue);
    }

    final WorkQueue queue;

    Stream(WorkQueue queue) {
        this.queue = queue;
    }

    /** Creates a stream for host communicators. For a GPU, see {@link Device#newStream}. */
    public static Stream onHost() {
        return new Stream(new HostQueue());
    }

    /** Returns the stream's GPU, or nothing for a host stream. */
    public Optional<Device> device() {
        return queue instanceof CudaQueue cuda
                ? Optional.of(Device.get(cuda.context().ordinal()))
                : Optional.empty();
    }

    /**
     * Returns the {@code CUstream}, for other CUDA code. It is valid until {@link #close}. From this call on, each
     * enqueue also records an event.
     */
    public long handle() {
        return cuda("has no CUDA handle").share();
    }

    /** Returns whether all work enqueued so far is done. */
    public boolean isDone() {
        return queue.isDone();
    }

    /** Waits for all work enqueued so far, for at most 30 minutes. */
    public void synchronize() {
        queue.synchronize(Waits.DEFAULT_LIMIT);
    }

    /**
     * Waits for all work enqueued so far.
     *
     * @throws WaitException at the limit or on an interrupt; the work goes on
     */
    public void synchronize(Duration limit) {
        queue.synchronize(limit);
    }

    /** Returns an event that is done when all work enqueued so far is. */
    public Event recordEvent() {
        return new Event(queue.mark(true));
    }

    /** Makes later work on this stream wait for the event. The caller does not wait. */
    public void waitFor(Event event) {
        queue.waitFor(event.marker);
    }

    /**
     * Records what {@code body} enqueues on this stream into a graph, instead of running it. Other streams join by
     * waiting for an event of this one, which must wait for them in turn before the body ends.
     *
     * <p>If one rank captures a collective, all must, and all must launch their graphs equally often.
     */
    public Graph capture(Runnable body) {
        Objects.requireNonNull(body, "body");
        return new Graph(CudaGraph.capture(cuda("cannot be captured into a CUDA graph"), body));
    }

    /** Returns at once. Work already enqueued still runs. */
    @Override
    public void close() {
        queue.close();
    }

    private CudaQueue cuda(String otherwise) {
        if (queue instanceof CudaQueue cuda) {
            return cuda;
        }
        throw new UnsupportedOperationException("a host stream " + otherwise + "; use a stream of a GPU");
    }

    @Override
    public String toString() {
        return queue.toString();
    }
}
