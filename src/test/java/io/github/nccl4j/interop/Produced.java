package io.github.nccl4j.interop;

import io.github.nccl4j.bindings.dlpack.DLManagedTensor;
import io.github.nccl4j.model.Buffer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicInteger;

/** A producer's tensor over a buffer's memory. Its deleter only counts, so the struct can be spoilt and reused. */
final class Produced {
    final MemorySegment struct;
    final MemorySegment tensor;

    private final AtomicInteger deletions = new AtomicInteger();

    Produced(DLPack kind, Buffer memory, long... shape) {
        ManagedTensor managed = ManagedTensor.allocate(kind, Arena.global());
        struct = managed.struct();
        tensor = managed.tensor();
        Tensors.describe(memory, shape, tensor, Arena.global());
        managed.setDeleter(DLManagedTensor.deleter.allocate(
                self -> deletions.addAndGet(self.address() == struct.address() ? 1 : 1000), Arena.global()));
    }

    int deletions() {
        return deletions.get();
    }
}
