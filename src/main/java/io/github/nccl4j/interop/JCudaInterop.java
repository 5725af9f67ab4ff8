package io.github.nccl4j.interop;

import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.cuda.Stream;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.MemoryKind;
import jcuda.Pointer;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUstream;
import jcuda.runtime.cudaStream_t;

/**
 * JCuda's pointers and streams in, ours out. Everything is borrowed: who allocated it frees it. JCuda must work in the
 * GPU's primary context, as its runtime API always does. Any thread may call.
 *
 * <p>Add {@code org.jcuda:jcuda} to your own dependencies to use this class.
 */
public final class JCudaInterop {
    private JCudaInterop() {}

    /** Borrows device memory from {@code cuMemAlloc} or {@code cudaMalloc}, from the pointer's byte offset on. */
    public static Buffer wrap(Device device, Pointer pointer, DataType type, long count) {
        return Buffer.wrap(device, address(pointer), type, count);
    }

    /** Borrows a stream of the driver API, like {@link Device#wrapStream}. */
    public static Stream wrap(Device device, CUstream stream) {
        return device.wrapStream(JCudaFields.handle(stream));
    }

    /** Borrows a stream of the runtime API, like {@link Device#wrapStream}. */
    public static Stream wrap(Device device, cudaStream_t stream) {
        return device.wrapStream(JCudaFields.handle(stream));
    }

    /** Returns the device address that a pointer stands for, as {@link Buffer#adopt} takes it. */
    public static long address(Pointer pointer) {
        long base = JCudaFields.handle(pointer);
        if (base == 0) {
            throw new IllegalArgumentException(pointer + " points to no device memory; pass one that cuMemAlloc or"
                    + " cudaMalloc has filled in, or for host memory give its ByteBuffer to Buffer.wrap");
        }
        return base + JCudaFields.byteOffset(pointer);
    }

    /** Lends a device or pinned buffer to either of JCuda's APIs. The pointer is valid until the buffer is closed. */
    public static CUdeviceptr pointer(Buffer buffer) {
        if (buffer.kind() == MemoryKind.HOST) {
            throw new IllegalArgumentException("a GPU cannot reach " + buffer
                    + "; for JCuda's copies use Pointer.to(buffer.segment().asByteBuffer())");
        }
        return JCudaFields.pointer(buffer.address());
    }

    /** Lends a stream, like {@link Stream#handle}. For the runtime API, pass the result to {@code new cudaStream_t}. */
    public static CUstream stream(Stream stream) {
        return JCudaFields.stream(stream.handle());
    }
}
