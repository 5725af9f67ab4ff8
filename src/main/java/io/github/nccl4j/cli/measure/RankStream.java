package io.github.nccl4j.cli.measure;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import org.jspecify.annotations.Nullable;

/**
 * Issues one rank's work in order. On a GPU all of it goes to one stream, since ranks that share the GPU also share its
 * few hardware queues. On host memory the calls block: a stream would only move them to another thread.
 */
public class RankStream implements AutoCloseable {
    final Communicator comm;
    final @Nullable Stream stream;

    public RankStream(Communicator comm) {
        this.comm = comm;
        this.stream = comm.device().isPresent() ? comm.newStream() : null;
    }

    public Communicator comm() {
        return comm;
    }

    /** Allocates host memory that {@link #copy} takes. */
    final Buffer allocateStaging(DataType type, long count) {
        return comm.device()
                .map(device -> Buffer.allocatePinned(device, type, count))
                .orElseGet(() -> Buffer.allocateHost(type, count));
    }

    void copy(Buffer target, Buffer source) {
        if (stream == null) {
            target.copyFrom(source);
        } else {
            target.copyFrom(source, stream);
        }
    }

    /** Waits for everything issued so far. */
    public void finish() {
        if (stream != null) {
            stream.synchronize();
        }
    }

    @Override
    public void close() {
        if (stream != null) {
            stream.close();
        }
    }
}
