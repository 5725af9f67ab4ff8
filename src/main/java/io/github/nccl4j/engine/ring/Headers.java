package io.github.nccl4j.engine.ring;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.abi.Nccl4jHeader;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.engine.Header;
import java.lang.foreign.MemorySegment;

/** Reads and writes a {@code Nccl4jHeader} at an offset. */
public final class Headers {
    private static final long CALL = Nccl4jHeader.call$offset();
    private static final long COUNT = Nccl4jHeader.count$offset();
    private static final long SIGNATURE = Nccl4jHeader.signature$offset();

    private Headers() {}

    public static void write(MemorySegment memory, long at, Call call) {
        memory.set(JAVA_LONG, at + CALL, call.number());
        memory.set(JAVA_LONG, at + COUNT, call.count());
        memory.set(JAVA_LONG, at + SIGNATURE, call.signature());
    }

    public static boolean matches(MemorySegment memory, long at, Call call) {
        return memory.get(JAVA_LONG, at + CALL) == call.number()
                && memory.get(JAVA_LONG, at + COUNT) == call.count()
                && memory.get(JAVA_LONG, at + SIGNATURE) == call.signature();
    }

    public static Header read(MemorySegment memory, long at) {
        return new Header(
                memory.get(JAVA_LONG, at + CALL),
                memory.get(JAVA_LONG, at + COUNT),
                memory.get(JAVA_LONG, at + SIGNATURE));
    }
}
