package io.github.nccl4j.examples.training;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;

/** One rank's part in steps of data-parallel gradient descent. It borrows the communicator. For one thread at a time. */
public final class DataParallel implements AutoCloseable {
    private final Communicator comm;
    private final Shard shard;
    private final Buffer buffer;

    public DataParallel(Communicator comm, Shard shard) {
        this.comm = comm;
        this.shard = shard;
        this.buffer = comm.allocate(DataType.FLOAT32, Network.WEIGHTS);
    }

    /** Returns the model one step on. Ranks that pass the same model get the same, bit for bit. */
    public Model step(Model model) {
        float[] gradient = shard.gradient(model);
        buffer.copyFrom(gradient);
        comm.allReduce(buffer, buffer, ReduceOp.SUM);
        buffer.copyTo(gradient);
        return model.next(gradient);
    }

    /** Returns the fewest steps that any rank's model has. No rank returns before all have called. */
    public int fewestSteps(Model model) {
        return (int) comm.allReduceByCopy((long) model.steps(), ReduceOp.MIN);
    }

    @Override
    public void close() {
        buffer.close();
    }
}
