package io.github.nccl4j.cli.measure;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Tuner.Collective;
import org.jspecify.annotations.Nullable;

/**
 * Issues one rank's work in order. On a GPU all of it goes to one stream, since ranks that share the GPU also share its
 * few hardware queues. On host memory the calls block: a stream would only move them to another thread.
 */
public class RankCalls implements AutoCloseable {
    private final Communicator comm;
    private final @Nullable Stream stream;

    public RankCalls(Communicator comm) {
        this.comm = comm;
        this.stream = comm.device().isPresent() ? comm.newStream() : null;
    }

    public Communicator comm() {
        return comm;
    }

    /** The root, where there is one, is rank 0. */
    public void call(Collective collective, Buffer send, Buffer recv, ReduceOp op) {
        if (stream == null) {
            switch (collective) {
                case ALL_REDUCE -> comm.allReduce(send, recv, op);
                case REDUCE_SCATTER -> comm.reduceScatter(send, recv, op);
                case ALL_GATHER -> comm.allGather(send, recv);
                case BROADCAST -> comm.broadcast(send, recv, 0);
                case REDUCE -> comm.reduce(send, recv, op, 0);
            }
        } else {
            switch (collective) {
                case ALL_REDUCE -> comm.allReduce(send, recv, op, stream);
                case REDUCE_SCATTER -> comm.reduceScatter(send, recv, op, stream);
                case ALL_GATHER -> comm.allGather(send, recv, stream);
                case BROADCAST -> comm.broadcast(send, recv, 0, stream);
                case REDUCE -> comm.reduce(send, recv, op, 0, stream);
            }
        }
    }

    /** Allocates host memory that {@link #copy} takes. */
    Buffer allocateStaging(DataType type, long count) {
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
