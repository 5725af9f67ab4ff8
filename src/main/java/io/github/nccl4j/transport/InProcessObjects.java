package io.github.nccl4j.transport;

import io.github.nccl4j.memory.Scope;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** Lets ranks of one process pass each other objects through a mesh, which carries only bytes. */
public final class InProcessObjects {
    private static final AtomicLong TOKENS = new AtomicLong();
    private static final Map<Long, Object> OFFERED = new ConcurrentHashMap<>();

    private InProcessObjects() {}

    /** Returns a token that stands for the object until the scope ends. */
    public static long offer(Object object, Scope scope) {
        long token = TOKENS.incrementAndGet();
        OFFERED.put(token, object);
        scope.onClose(() -> OFFERED.remove(token));
        return token;
    }

    public static <T> T take(long token, Class<T> type) {
        Object object = OFFERED.get(token);
        if (object == null) {
            throw new IllegalStateException("another rank of this process has given up on the communicator");
        }
        return type.cast(object);
    }
}
