package io.github.nccl4j.interop;

import io.github.nccl4j.bindings.dlpack.DLDevice;
import io.github.nccl4j.bindings.dlpack.DLManagedTensor;
import io.github.nccl4j.bindings.dlpack.DLManagedTensorVersioned;
import io.github.nccl4j.bindings.dlpack.DLPackVersion;
import io.github.nccl4j.bindings.dlpack.DLTensor;
import io.github.nccl4j.bindings.dlpack.DlpackH;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** The struct round a {@code DLTensor}. This is the only place where DLPack's two kinds differ. */
record ManagedTensor(DLPack kind, MemorySegment struct) {
    /** Versions and device types are small. In the other kind of struct, their place holds a pointer's low half. */
    private static final int LARGEST_CODE = 255;

    /** Views a producer's struct. Taking one kind for the other would call something that is not a deleter. */
    @SuppressWarnings("restricted")
    static ManagedTensor at(DLPack kind, MemorySegment pointer) {
        if (!pointer.isNative() || pointer.address() == 0 || pointer.address() % Long.BYTES != 0) {
            throw new IllegalArgumentException(
                    "a DLPack tensor is an aligned pointer to native memory, and " + pointer + " is not one");
        }
        ManagedTensor managed = new ManagedTensor(kind, pointer.reinterpret(size(kind)));
        int code = kind == DLPack.VERSIONED
                ? managed.majorVersion()
                : DLDevice.device_type(DLTensor.device(managed.tensor()));
        if (code < 1 || code > LARGEST_CODE) {
            throw new IllegalArgumentException("this is not a " + kind + " DLPack tensor, or it has been deleted;"
                    + " ask the producer which kind it makes");
        }
        return managed;
    }

    static ManagedTensor allocate(DLPack kind, Arena arena) {
        MemorySegment struct = arena.allocate(size(kind), Long.BYTES);
        if (kind == DLPack.VERSIONED) {
            MemorySegment version = DLManagedTensorVersioned.version(struct);
            DLPackVersion.major(version, DlpackH.DLPACK_MAJOR_VERSION());
            DLPackVersion.minor(version, DlpackH.DLPACK_MINOR_VERSION());
        }
        return new ManagedTensor(kind, struct);
    }

    MemorySegment tensor() {
        return kind == DLPack.VERSIONED
                ? DLManagedTensorVersioned.dl_tensor(struct)
                : DLManagedTensor.dl_tensor(struct);
    }

    /** Returns the {@code DLTensor}, if its layout is known and it may be written. */
    MemorySegment requireUsable() {
        if (kind == DLPack.VERSIONED) {
            if (majorVersion() != DlpackH.DLPACK_MAJOR_VERSION()) {
                throw new IllegalArgumentException("the tensor is of DLPack " + majorVersion()
                        + ".x; ask the producer for " + DlpackH.DLPACK_MAJOR_VERSION() + ".x");
            }
            if ((DLManagedTensorVersioned.flags(struct) & DlpackH.DLPACK_FLAG_BITMASK_READ_ONLY()) != 0) {
                throw new IllegalArgumentException(
                        "the tensor is read-only, and a buffer can always be written; ask the producer for a copy");
            }
        }
        return tensor();
    }

    void setDeleter(MemorySegment function) {
        switch (kind) {
            case VERSIONED -> DLManagedTensorVersioned.deleter(struct, function);
            case LEGACY -> DLManagedTensor.deleter(struct, function);
        }
    }

    /** DLPack allows a tensor to have no deleter. Both kinds' deleters take one pointer. */
    void delete() {
        MemorySegment function =
                kind == DLPack.VERSIONED ? DLManagedTensorVersioned.deleter(struct) : DLManagedTensor.deleter(struct);
        if (function.address() != 0) {
            DLManagedTensor.deleter.invoke(function, struct);
        }
    }

    private int majorVersion() {
        return DLPackVersion.major(DLManagedTensorVersioned.version(struct));
    }

    private static long size(DLPack kind) {
        return kind == DLPack.VERSIONED ? DLManagedTensorVersioned.sizeof() : DLManagedTensor.sizeof();
    }
}
