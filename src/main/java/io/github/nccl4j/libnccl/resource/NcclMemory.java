package io.github.nccl4j.libnccl.resource;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.error.AllocationException;
import io.github.nccl4j.error.NcclException;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.libnccl.NcclComm;
import io.github.nccl4j.libnccl.ResourceLifetime;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.memory.DeviceMemory;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.stream.CudaQueue;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.text.Text;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** One block from {@code ncclMemAlloc}. Its buffer and its communicator can each end it, and then the other lets go. */
final class NcclMemory {

    private final Context context;
    private final long address;
    private final Allocation allocation;
    private final ResourceLifetime owned;

    private NcclMemory(NcclComm comm, long bytes, String what) {
        this.context = comm.context();
        this.address = obtain(comm, bytes, what);
        this.allocation = DeviceMemory.adopt(context, address, bytes, what, this::free);
        this.owned = ResourceLifetime.ofMemory(comm, allocation);
    }

    static Buffer allocate(NcclComm comm, DataType type, long count) {
        Nccl.require("ncclMemAlloc", NcclVersions.REGISTRATION);

        String what = Text.number(count) + " " + type + " from libnccl on " + comm.context();
        if (count < 0) {
            throw new IllegalArgumentException("a buffer's count cannot be negative, but is " + Text.number(count));
        }
        if (count > comm.context().totalBytes() / type.bytes()) {
            throw new AllocationException(what + " are more than all of its "
                    + Text.number(comm.context().totalBytes()) + " bytes; use a smaller buffer");
        }
        comm.context().reclaimer().reclaim();
        NcclMemory memory;
        try (NcclComm.HeldLock _ = comm.lock()) {
            memory = new NcclMemory(comm, count * type.bytes(), what);
        }
        try {
            memory.zero(count * type.bytes());
        } catch (RuntimeException | Error e) {
            memory.allocation.close();
            throw e;
        }
        return Internals.buffer(memory.allocation, type, count);
    }

    private static long obtain(NcclComm comm, long bytes, String what) {
        MemorySegment out = Arena.ofAuto().allocate(JAVA_LONG);
        try {
            // An empty buffer still needs an address of its own.
            comm.call("ncclMemAlloc", pointer -> NcclH.ncclMemAlloc(out, Math.max(bytes, 1)));
        } catch (NcclException e) {
            long free = comm.context().freeBytes();
            if (bytes > free || e.lastError().contains("out of memory")) {
                throw new AllocationException("out of memory for " + what + ": it needs " + Text.number(bytes)
                        + " bytes, and " + Text.number(free) + " are free. Close other buffers and synchronize the"
                        + " GPU's streams, or use a smaller one");
            }
            throw e;
        }
        return out.get(JAVA_LONG, 0);
    }

    private void zero(long bytes) {
        CudaQueue queue = CudaQueue.create(context);
        try {
            try (var _ = queue.begin()) {
                if (!allocation.isOpen()) {
                    throw new IllegalStateException("the communicator was closed by another thread during allocate");
                }
                context.run("cuMemsetD8Async", () -> CudaH.cuMemsetD8Async(address, (byte) 0, bytes, queue.handle()));
            }
            queue.synchronize(Waits.DEFAULT_LIMIT);
        } finally {
            queue.close();
        }
    }

    private void free() {
        int result = context.call(() -> NcclH.ncclMemFree(MemorySegment.ofAddress(address)));
        Nccl.warn(result, "ncclMemFree", Nccl.NO_RANK);
        owned.close();
    }
}
