package io.github.nccl4j.profile;

import io.github.nccl4j.Communicator;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import io.github.nccl4j.model.ReduceOp;

/** A rank that knows nothing of profilers. With the argument {@code close} it closes its communicator before it exits. */
public final class ProfiledRank {
    static final int CALLS = 20;

    private ProfiledRank() {}

    public static void main(String[] arguments) {
        Communicator world = Communicator.fromEnvironment(
                Config.builder().memory(MemoryKind.HOST).build());
        try (Buffer buffer = world.allocate(DataType.FLOAT32, 1 << 16)) {
            for (int call = 0; call < CALLS; call++) {
                world.allReduce(buffer, buffer, ReduceOp.SUM);
            }
            if (world.size() > 1) {
                try (Communicator half = world.split(world.rank() % 2, 0)) {
                    half.broadcast(buffer, buffer, 0);
                }
            }
        }
        if (arguments[0].equals("close")) {
            world.close();
        }
    }
}
