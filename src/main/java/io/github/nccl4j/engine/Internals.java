package io.github.nccl4j.engine;

import io.github.nccl4j.access.Fields;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.Driver;
import io.github.nccl4j.memory.Region;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.stream.WorkQueue;
import java.lang.invoke.VarHandle;

/** Gets from the exported classes to the objects inside them. */
public final class Internals {
    private static final VarHandle REGION = Fields.of(Buffer.class, "region", Region.class);
    private static final VarHandle QUEUE = Fields.of(Stream.class, "queue", WorkQueue.class);

    private Internals() {}

    public static Region region(Buffer buffer) {
        return (Region) REGION.get(buffer);
    }

    public static WorkQueue queue(Stream stream) {
        return (WorkQueue) QUEUE.get(stream);
    }

    public static Context context(Device device) {
        return Driver.devices().get(device.ordinal());
    }
}
