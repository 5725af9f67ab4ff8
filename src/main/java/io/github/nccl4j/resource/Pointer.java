package io.github.nccl4j.resource;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.cuda.Argument;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.driver.KernelValue;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.sync.Shared;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Makes a kernel's argument of a buffer. It needs no communicator. */
public final class Pointer {
    private Pointer() {}

    /** Returns the address of a buffer that is on the kernel's GPU or pinned for it. A launch keeps the memory alive. */
    public static Argument to(Buffer buffer) {
        return new ToBuffer(buffer, MemorySegment.ofArray(new long[] {buffer.address()}));
    }

    private record ToBuffer(Buffer buffer, MemorySegment bits) implements Argument, KernelValue {
        @Override
        public PtxKind kind() {
            return PtxKind.INTEGER;
        }

        @Override
        public List<Shared> usedOn(Context context) {
            Allocation allocation = Internals.region(buffer).allocation();
            if (!buffer.isOpen()) {
                throw new IllegalStateException("the buffer of " + buffer + " is closed; allocate a new one");
            }
            if (!context.equals(allocation.context())) {
                throw new IllegalArgumentException("a kernel on " + context + " cannot use " + buffer
                        + "; allocate the buffer on that GPU, or with Buffer.allocatePinned");
            }
            return List.of(allocation);
        }

        @Override
        public String toString() {
            return "a pointer to " + buffer;
        }
    }
}
