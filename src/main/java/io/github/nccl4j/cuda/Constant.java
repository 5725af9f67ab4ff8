package io.github.nccl4j.cuda;

import io.github.nccl4j.driver.KernelValue;
import java.lang.foreign.MemorySegment;

/** An argument that refers to nothing. */
record Constant(MemorySegment bits, PtxKind kind, String name) implements Argument, KernelValue {
    @Override
    public String toString() {
        return name;
    }
}
