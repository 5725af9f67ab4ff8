package io.github.nccl4j.interop;

import io.github.nccl4j.loader.NativeAccess;
import io.github.nccl4j.model.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * DLPack's two kinds of managed tensor, to and from buffers. A tensor is a pointer to the C struct, and whoever owns it
 * must have its deleter called once. Any thread may call.
 *
 * <p>A tensor names no stream. Order the producer's work before the consumer's with a shared stream, an event or a wait.
 */
public enum DLPack {
    /** {@code DLManagedTensorVersioned}, of DLPack 1.x. Python puts it in a capsule named {@code dltensor_versioned}. */
    VERSIONED,

    /** {@code DLManagedTensor}, from before DLPack 1.0. Python puts it in a capsule named {@code dltensor}. */
    LEGACY;

    /** The addresses of the tensors that buffers own. */
    private static final Set<Long> IMPORTED = ConcurrentHashMap.newKeySet();

    /**
     * Takes over a writable tensor in row-major order without gaps, on the host or a GPU. Its deleter is called like the
     * {@code free} of {@link Buffer#adopt}: once, on any thread, after the buffer is closed and its work has ended.
     *
     * @return all elements, as one dimension
     * @throws IllegalArgumentException if no buffer can stand for the tensor. It is then still the caller's, to {@link
     *     #delete}.
     */
    public Buffer importTensor(MemorySegment tensor) {
        ManagedTensor managed = at(tensor);
        long address = tensor.address();
        if (!IMPORTED.add(address)) {
            throw owned();
        }
        try {
            return Tensors.adopt(managed.requireUsable(), () -> {
                // First, because the producer may give its next tensor this address as soon as the deleter has run.
                IMPORTED.remove(address);
                managed.delete();
            });
        } catch (RuntimeException | Error e) {
            IMPORTED.remove(address);
            throw e;
        }
    }

    /**
     * Returns a tensor over the buffer's memory, for a consumer to own. Memory that the buffer owns lives until the
     * buffer is closed and the tensor's deleter has been called, in either order.
     *
     * @param shape the extents, in row-major order; none means one dimension
     */
    public MemorySegment exportTensor(Buffer buffer, long... shape) {
        NativeAccess.require();
        return Exports.create(this, buffer, shape.length == 0 ? new long[] {buffer.count()} : shape.clone());
    }

    /** Calls the deleter of a tensor that the caller owns: one that was refused, or exported and never handed on. */
    public void delete(MemorySegment tensor) {
        ManagedTensor managed = at(tensor);
        if (IMPORTED.contains(tensor.address())) {
            throw owned();
        }
        managed.delete();
    }

    private ManagedTensor at(MemorySegment tensor) {
        NativeAccess.require();
        return ManagedTensor.at(this, tensor);
    }

    private static IllegalArgumentException owned() {
        return new IllegalArgumentException(
                "a buffer already owns this tensor; use that buffer, and close it when done");
    }
}
