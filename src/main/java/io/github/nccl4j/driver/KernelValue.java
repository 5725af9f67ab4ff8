package io.github.nccl4j.driver;

import io.github.nccl4j.sync.Shared;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** The inside of a kernel's argument. Its {@code toString} names it in errors. */
public interface KernelValue {
    /** As far as PTX tells types apart. Pointers are integers there, and structs are bits. */
    enum PtxKind {
        INTEGER,
        FLOAT,
        BITS
    }

    MemorySegment bits();

    default PtxKind kind() {
        return PtxKind.BITS;
    }

    /** Returns what a graph must keep alive, or throws if the value is closed or is not for this device. */
    default List<Shared> usedOn(Context context) {
        return List.of();
    }

    /** Says what to do about a parameter of another size or kind. */
    default String adviceOnMismatch() {
        return "check the order and the types of the arguments";
    }
}
