package io.github.nccl4j.engine.ring.transport;

import io.github.nccl4j.engine.Backend;
import io.github.nccl4j.engine.ring.Geometry;
import io.github.nccl4j.memory.Scope;
import java.util.function.IntToLongFunction;

/** An executor in the making: what the set-up of a ring asks of the host's or a device's. */
public interface Station {
    /** Returns the geometry that this rank would like. The ring takes the fewest channels that any rank names. */
    Geometry geometry();

    /** Returns a {@link Handoff} token for the other ranks of this process. */
    long token();

    /** Ends a wait of the executor's, because a proxy has advanced a counter. */
    void wake();

    /** Makes the executor, which takes over the fabric unless this throws. {@code tokens} gives each rank's. */
    Backend start(Fabric fabric, IntToLongFunction tokens, Scope scope);
}
