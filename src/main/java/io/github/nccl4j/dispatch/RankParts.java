package io.github.nccl4j.dispatch;

import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.CallKind;
import io.github.nccl4j.engine.RankContext;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Reduce;
import io.github.nccl4j.model.ReduceScatter;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.model.Request;
import io.github.nccl4j.stream.WorkQueue;
import org.jspecify.annotations.Nullable;

/** What an initialised communicator has. It sends composed operations to the composer, and others to the dispatcher. */
public record RankParts(
        RankContext rankContext,
        @Nullable Device device,
        Dispatcher dispatcher,
        Composer composer,
        ValueCollectives copies) {
    /** Takes over the seat. If that fails, the other ranks hear why. */
    public static RankParts of(RankContext rankContext) {
        Dispatcher dispatcher = new Dispatcher(rankContext);
        try {
            Device device = rankContext.backend() instanceof Backend.OnDevice gpu
                    ? Device.get(gpu.context().ordinal())
                    : null;
            return new RankParts(
                    rankContext,
                    device,
                    dispatcher,
                    new Composer(rankContext, dispatcher, device),
                    new ValueCollectives(dispatcher, device));
        } catch (RuntimeException e) {
            dispatcher.abort("cannot start: " + e.getMessage());
            dispatcher.close();
            throw e;
        }
    }

    public void run(Operation operation) {
        if (Composer.takes(operation)) {
            composer.run(operation);
        } else {
            dispatcher.run(operation);
        }
    }

    public void enqueue(Operation operation, @Nullable WorkQueue queue) {
        if (Composer.takes(operation)) {
            composer.enqueue(operation, queue);
        } else {
            dispatcher.enqueue(operation, queue);
        }
    }

    public Request start(Operation operation) {
        return Composer.takes(operation) ? composer.start(operation) : dispatcher.start(operation);
    }

    /** Enqueues a reducing operation. A native one needs no descriptor, and so allocates nothing. */
    @SuppressWarnings("NullAway") // a missing buffer is the validator's to refuse
    public void reduce(
            CallKind kind, Buffer send, @Nullable Buffer recv, Reduction op, int root, @Nullable WorkQueue queue) {
        if (op instanceof BooleanOp) {
            composer.enqueue(
                    switch (kind) {
                        case REDUCE -> new Reduce(send, recv, op, root);
                        case REDUCE_SCATTER -> new ReduceScatter(send, recv, op);
                        default -> new AllReduce(send, recv, op);
                    },
                    queue);
        } else {
            dispatcher.enqueue(kind, send, recv, op, root, queue);
        }
    }

    public void close() {
        dispatcher.close();
        composer.close();
        copies.close();
    }
}
