package io.github.nccl4j.memory;

import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.error.AllocationException;
import io.github.nccl4j.error.CudaException;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.text.Text;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.function.LongSupplier;

/** Memory that the driver allocates: on a device, or pinned on the host. */
public final class DeviceMemory {
    /** How long an allocation that does not fit waits for closed buffers to be freed. */
    private static final Duration RECLAIM_LIMIT = Duration.ofSeconds(5);

    private DeviceMemory() {}

    /** Returns zeroed device memory. */
    public static Allocation allocate(Context context, long bytes, String what) {
        Copier copier = Copier.of(context);
        // The driver refuses 0 bytes, and an empty buffer still needs an address of its own.
        LongSupplier allocate = () -> context.get("cuMemAlloc", out -> CudaH.cuMemAlloc_v2(out, Math.max(bytes, 1)));
        long address = obtain(context, bytes, what, allocate);
        Runnable free = () -> context.runQuietly("cuMemFree", () -> CudaH.cuMemFree_v2(address));
        Allocation allocation = adopt(context, address, bytes, what, free);
        try {
            copier.zero(address, bytes);
        } catch (RuntimeException | Error e) {
            allocation.close();
            throw e;
        }
        return allocation;
    }

    /** Takes ownership of device memory. {@code free} runs at a moment when the device is idle. */
    public static Allocation adopt(Context context, long address, long bytes, String what, Runnable free) {
        MemoryAccounting.AccountEntry entry = MemoryAccounting.open(context, bytes, what);
        Runnable dispose = () -> context.reclaimer().whenIdle(() -> {
            free.run();
            entry.freed();
        });
        return MemoryAccounting.watch(new Allocation(context, null, address, entry, dispose), entry);
    }

    /** Returns zeroed host memory that every device can reach. Streams of other devices must not use it. */
    @SuppressWarnings("restricted")
    public static Allocation allocatePinned(Context context, long bytes, String what) {
        HostMemory.requireAvailable(bytes, what);
        MemorySegment block = MemorySegment.ofAddress(
                obtain(context, bytes, what, () -> context.pin(bytes).address()));
        Arena arena = Arena.ofShared();
        MemorySegment segment = block.reinterpret(bytes, arena, null).fill((byte) 0);
        MemoryAccounting.AccountEntry entry = MemoryAccounting.open(null, bytes, what);
        Allocation allocation = new Allocation(context, segment, block.address(), entry, () -> {
            if (HostMemory.revoke(arena)) {
                context.reclaimer().whenIdle(() -> {
                    context.runQuietly("cuMemFreeHost", () -> CudaH.cuMemFreeHost(block));
                    entry.freed();
                });
            }
        });
        return MemoryAccounting.watch(allocation, entry);
    }

    private static long obtain(Context context, long bytes, String what, LongSupplier allocate) {
        boolean nothingDeferred = context.reclaimer().reclaim();
        for (boolean lastTry = nothingDeferred; ; lastTry = true) {
            try {
                return allocate.getAsLong();
            } catch (CudaException e) {
                if (e.code() != CudaH.CUDA_ERROR_OUT_OF_MEMORY()) {
                    throw e;
                }
            }
            if (lastTry) {
                throw new AllocationException("out of memory for " + what + ": it needs " + Text.number(bytes)
                        + " bytes; " + context + " has " + Text.number(context.freeBytes()) + " free, and nccl4j holds "
                        + Text.number(MemoryAccounting.totals(context.ordinal()).liveBytes()) + " there. "
                        + (nothingDeferred
                                ? "Close other buffers (MemoryTracker.unclosed() lists them) or use a smaller one"
                                : "Closed buffers are freed only once the device is idle: synchronize its streams"));
            }
            nothingDeferred = awaitReclaim(context);
        }
    }

    private static boolean awaitReclaim(Context context) {
        try {
            return Waits.within(
                    context.reclaimer()::reclaim, context, RECLAIM_LIMIT, Backoff.DEVICE, FailureLatch.NONE);
        } catch (WaitException interrupted) {
            return false;
        }
    }

    /** Borrows device memory. */
    public static Allocation wrap(Context context, long address, long bytes) {
        requireRange(context, address, bytes);
        return new Allocation(context, null, address, null, () -> {});
    }

    /** Asks the driver about both ends of memory that other code allocated. */
    public static void requireRange(Context context, long address, long bytes) {
        if (bytes > 0) {
            requireOn(context, address, "the address");
            requireOn(context, address + bytes - 1, "the last of " + Text.number(bytes) + " bytes from the address");
        }
    }

    private static void requireOn(Context context, long address, String what) {
        int type;
        int ordinal;
        try {
            type = attribute(context, CudaH.CU_POINTER_ATTRIBUTE_MEMORY_TYPE(), address);
            ordinal = attribute(context, CudaH.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL(), address);
        } catch (CudaException e) {
            throw new IllegalArgumentException(
                    what + " is not memory that CUDA knows; check the pointer and the count, and that it was not freed",
                    e);
        }
        if (type != CudaH.CU_MEMORYTYPE_DEVICE()) {
            throw new IllegalArgumentException(what + " is host memory; wrap it as a MemorySegment");
        }
        if (ordinal != context.ordinal()) {
            throw new IllegalArgumentException(
                    what + " is on GPU " + ordinal + ", not " + context + "; pass that device");
        }
    }

    private static int attribute(Context context, int attribute, long address) {
        return (int) context.get("cuPointerGetAttribute", out -> CudaH.cuPointerGetAttribute(out, attribute, address));
    }
}
