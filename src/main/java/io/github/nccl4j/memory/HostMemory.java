package io.github.nccl4j.memory;

import io.github.nccl4j.bindings.libc.LibcH;
import io.github.nccl4j.error.AllocationException;
import io.github.nccl4j.loader.NativeAccess;
import io.github.nccl4j.sync.Threads;
import io.github.nccl4j.text.Log;
import io.github.nccl4j.text.Text;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;

/** Plain host memory. It comes from libc, so the JVM's limit on direct memory does not apply. */
public final class HostMemory {
    /** Two cache lines, which the processor may fetch as a pair. */
    private static final long ALIGNMENT = 128;

    private static final long HUGE_PAGE_BYTES = 2L << 20;
    private static final long WORTH_CHECKING_BYTES = 64L << 20;

    private HostMemory() {}

    /** Returns zeroed memory. */
    @SuppressWarnings("restricted")
    public static Allocation allocate(long bytes, String what) {
        NativeAccess.require();
        requireAvailable(bytes, what);
        long alignment = bytes >= 2 * HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : ALIGNMENT;
        MemorySegment block = LibcH.calloc(1, bytes + alignment);
        if (block.address() == 0) {
            throw new AllocationException("out of host memory for " + what + " (" + Text.number(bytes)
                    + " bytes); close other buffers, or raise the process's memory limit");
        }
        Arena arena = Arena.ofShared();
        MemorySegment segment = MemorySegment.ofAddress((block.address() + alignment - 1) & -alignment)
                .reinterpret(bytes, arena, null);
        if (alignment == HUGE_PAGE_BYTES) {
            // Advice only: a kernel without huge pages refuses it, and the memory works the same.
            LibcH.madvise(segment, bytes, LibcH.MADV_HUGEPAGE());
        }
        MemoryAccounting.AccountEntry entry = MemoryAccounting.open(null, bytes, what);
        Allocation allocation = new Allocation(null, segment, segment.address(), entry, () -> {
            if (revoke(arena)) {
                LibcH.free(block);
                entry.freed();
            }
        });
        return MemoryAccounting.watch(allocation, entry);
    }

    /** Makes the arena's segments unusable. Fails while a native call or an I/O operation holds one. */
    static boolean revoke(Arena arena) {
        try {
            arena.close();
            return true;
        } catch (IllegalStateException inUse) {
            Log.warning(
                    "a buffer was closed while a native call was using its segment, so its memory stays allocated",
                    inUse);
            return false;
        }
    }

    public static Allocation wrap(MemorySegment segment) {
        requireUsable(segment);
        return new Allocation(null, segment, segment.address(), null, () -> {});
    }

    /** Takes ownership of host memory. {@code free} runs when the last holder has let go. */
    public static Allocation adopt(MemorySegment segment, String what, Runnable free) {
        requireUsable(segment);
        MemoryAccounting.AccountEntry entry = MemoryAccounting.open(null, segment.byteSize(), what);
        Allocation allocation = new Allocation(null, segment, segment.address(), entry, () -> {
            free.run();
            entry.freed();
        });
        return MemoryAccounting.watch(allocation, entry);
    }

    private static void requireUsable(MemorySegment segment) {
        if (!segment.isNative() || segment.isReadOnly()) {
            throw new IllegalArgumentException("only a writable native segment can be wrapped, but this one is "
                    + (segment.isNative() ? "read-only" : "on the heap") + "; allocate a buffer and use copyFrom");
        }
        if (!segment.isAccessibleBy(Threads.ANOTHER)) {
            throw new IllegalArgumentException(
                    "a confined segment cannot be wrapped, since streams run on other threads; use Arena.ofShared()");
        }
    }

    /** Linux grants more than it has, and kills the process later, when the pages are touched. */
    static void requireAvailable(long bytes, String what) {
        long available = bytes < WORTH_CHECKING_BYTES ? Long.MAX_VALUE : availableBytes();
        if (bytes > available) {
            throw new AllocationException(
                    "out of host memory for " + what + ": it needs " + Text.number(bytes) + " bytes and "
                            + Text.number(available) + " are available; close other buffers or use a smaller one");
        }
    }

    private static long availableBytes() {
        try {
            return Files.readAllLines(Path.of("/proc/meminfo")).stream()
                    .filter(line -> line.startsWith("MemAvailable:") || line.startsWith("SwapFree:"))
                    .map(line -> 1024 * Long.parseLong(line.replaceAll("\\D", "")))
                    .reduce(Long::sum)
                    .orElse(Long.MAX_VALUE);
        } catch (IOException noProc) {
            return Long.MAX_VALUE;
        }
    }
}
