package io.github.nccl4j.executor;

import io.github.nccl4j.algorithm.Geometry;
import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.memory.Scope;
import io.github.nccl4j.transport.InProcessObjects;
import io.github.nccl4j.transport.PeerTable;
import java.util.function.IntToLongFunction;

/** An executor in the making: what the set-up of a ring asks of the host's or a device's. */
public interface ExecutorFactory {
    /** Returns the geometry that this rank would like. The ring takes the fewest channels that any rank names. */
    Geometry geometry();

    /** Returns a {@link InProcessObjects} token for the other ranks of this process. */
    long token();

    /** Ends a wait of the executor's, because a proxy has advanced a counter. */
    void wake();

    /** Makes the executor, which takes over the table unless this throws. {@code tokens} gives each rank's. */
    Backend start(PeerTable peerTable, IntToLongFunction tokens, Scope scope);
}
