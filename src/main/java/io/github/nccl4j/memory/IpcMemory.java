package io.github.nccl4j.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.nccl4j.bindings.cuda.CUipcMemHandle_st;
import io.github.nccl4j.bindings.cuda.CudaH;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.error.CudaException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Device memory that a kernel of another process uses. Its owner must not free it while that process has it open. */
public final class IpcMemory {
    /** The driver shares whole blocks of this size. A smaller allocation would expose its neighbours. */
    private static final long BLOCK_BYTES = 2L << 20;

    private IpcMemory() {}

    public static Allocation allocate(Context context, long bytes, String what) {
        return DeviceMemory.allocate(context, Math.ceilDiv(bytes, BLOCK_BYTES) * BLOCK_BYTES, what);
    }

    public static byte[] handle(Context context, Allocation allocation) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment handle = CUipcMemHandle_st.allocate(arena);
            context.run("cuIpcGetMemHandle", () -> CudaH.cuIpcGetMemHandle(handle, allocation.address()));
            return handle.toArray(JAVA_BYTE);
        }
    }

    /** Opens another process's memory. {@code afterClose} runs once this process can no longer touch it. */
    public static Allocation open(Context context, byte[] handle, Runnable afterClose) {
        long address;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment struct = CUipcMemHandle_st.allocate(arena).copyFrom(MemorySegment.ofArray(handle));
            address = context.get(
                    "cuIpcOpenMemHandle",
                    out -> CudaH.cuIpcOpenMemHandle_v2(out, struct, CudaH.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS()));
        } catch (CudaException e) {
            throw new CudaException(
                    e.getMessage() + "; let every process see all of the host's GPUs, or choose the shm transport",
                    e.code());
        }
        Runnable close = () -> {
            context.runQuietly("cuIpcCloseMemHandle", () -> CudaH.cuIpcCloseMemHandle(address));
            afterClose.run();
        };
        return new Allocation(
                context, null, address, null, () -> context.reclaimer().whenIdle(close));
    }
}
