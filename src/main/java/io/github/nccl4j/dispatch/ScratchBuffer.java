package io.github.nccl4j.dispatch;

import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.sync.Mutex;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A buffer of a rank's own, made on first need and then reused. It grows by doubling, so all that it has outgrown, which
 * may wait long for an idle moment to be freed, is smaller than it is.
 */
final class ScratchBuffer {
    private final Mutex lock = new Mutex();
    private final @Nullable Device device;
    private final DataType type;
    private @Nullable Buffer buffer;
    private boolean closed;

    ScratchBuffer(@Nullable Device device, DataType type) {
        this.device = device;
        this.type = type;
    }

    /** Returns so many elements, which hold anything. Work that is enqueued on earlier ones keeps those. */
    Buffer take(long count) {
        try (var _ = lock.hold()) {
            if (closed) {
                throw new IllegalStateException("the communicator is closed; make a new one");
            }
            if (buffer == null || buffer.count() < count) {
                long room = count <= 1 ? 1 : Long.highestOneBit(count - 1) << 1;
                Buffer larger = device == null ? Buffer.allocateHost(type, room) : Buffer.allocate(device, type, room);
                Optional.ofNullable(buffer).ifPresent(Buffer::close);
                buffer = larger;
            }
            return buffer.slice(0, count);
        }
    }

    void close() {
        try (var _ = lock.hold()) {
            closed = true;
            Optional.ofNullable(buffer).ifPresent(Buffer::close);
        }
    }
}
