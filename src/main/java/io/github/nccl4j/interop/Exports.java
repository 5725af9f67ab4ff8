package io.github.nccl4j.interop;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.bindings.dlpack.DLManagedTensor;
import io.github.nccl4j.memory.Allocation;
import io.github.nccl4j.model.Buffer;
import io.github.nccl4j.sync.Threads;
import io.github.nccl4j.text.Log;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The tensors that we have produced and whose deleter has not been called. Each holds its buffer's memory. */
final class Exports {
    private static final MemorySegment DELETER = DLManagedTensor.deleter.allocate(Exports::delete, Arena.global());
    private static final Map<Long, Export> LIVE = new HashMap<>();

    private static boolean exiting;

    private record Export(ManagedTensor managed, Allocation memory) {}

    static {
        try {
            Threads.atExit("dlpack-exit", Exports::disarm);
        } catch (IllegalStateException alreadyExiting) {
            disarm();
        }
    }

    private Exports() {}

    static MemorySegment create(DLPack kind, Buffer buffer, long[] shape) {
        // Not an arena that we close: the deleter may run inside a native call that was given the struct.
        Arena arena = Arena.ofAuto();
        ManagedTensor managed = ManagedTensor.allocate(kind, arena);
        Tensors.describe(buffer, shape, managed.tensor(), arena);
        Allocation memory = Internals.region(buffer).allocation();
        memory.retain(); // Partner: delete.
        add(new Export(managed, memory));
        return managed.struct();
    }

    /** Native code calls this, on any thread, and an exception would end the JVM. */
    private static void delete(MemorySegment struct) {
        try {
            Export export = remove(struct.address());
            if (export != null) {
                // Java code may still hold the struct, which must no longer pass for a tensor.
                export.managed().struct().fill((byte) 0);
                export.memory().release(); // Partner: create.
            }
        } catch (RuntimeException | Error e) {
            Log.warning("an exported DLPack tensor could not be freed", e);
        }
    }

    private static synchronized void add(Export export) {
        export.managed().setDeleter(exiting ? MemorySegment.NULL : DELETER);
        LIVE.put(export.managed().struct().address(), export);
    }

    private static synchronized @Nullable Export remove(long address) {
        return LIVE.remove(address);
    }

    /** C++ destructors drop their tensors during {@code exit}, when Java can no longer be called. */
    private static synchronized void disarm() {
        exiting = true;
        LIVE.values().forEach(export -> export.managed().setDeleter(MemorySegment.NULL));
    }
}
