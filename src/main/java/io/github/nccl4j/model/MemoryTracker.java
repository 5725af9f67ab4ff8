package io.github.nccl4j.model;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.memory.MemoryAccounting;
import java.util.List;

/**
 * The memory that this process holds in buffers and in the ring engine's FIFOs. A closed buffer counts until it is
 * really freed. Wrapped memory does not count. Any thread may call.
 */
public final class MemoryTracker {
    /** Bytes held now, and the most ever held at once. */
    public record Usage(long liveBytes, long peakBytes) {}

    private MemoryTracker() {}

    public static Usage on(Device device) {
        Internals.context(device).reclaimer().reclaim();
        return usage(device.ordinal());
    }

    /** Returns the usage of host memory, pinned and plain together. */
    public static Usage onHost() {
        return usage(MemoryAccounting.HOST);
    }

    /** Describes each allocation that has not been closed, oldest first, with the line of code that made it. */
    public static List<String> unclosed() {
        return MemoryAccounting.unclosed(false);
    }

    /**
     * Describes the unclosed allocations that the garbage collector found unreachable. Each is also logged once. Their
     * memory is not freed, since native code may still have its address.
     */
    public static List<String> leaks() {
        return MemoryAccounting.unclosed(true);
    }

    private static Usage usage(int account) {
        MemoryAccounting.Totals totals = MemoryAccounting.totals(account);
        return new Usage(totals.liveBytes(), totals.peakBytes());
    }
}
