package io.github.nccl4j.interop;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import jcuda.NativePointerObject;
import jcuda.Pointer;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUstream;

/** JCuda has no public way to or from an address, so this uses the two fields that its own native code uses. */
final class JCudaFields {
    private static final VarHandle HANDLE = field(NativePointerObject.class, "nativePointer");
    private static final VarHandle BYTE_OFFSET = field(Pointer.class, "byteOffset");

    private JCudaFields() {}

    private static VarHandle field(Class<?> owner, String name) {
        try {
            return MethodHandles.privateLookupIn(owner, MethodHandles.lookup()).findVarHandle(owner, name, long.class);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(owner.getName() + " has no field " + name, e);
        }
    }

    static long handle(NativePointerObject object) {
        return (long) HANDLE.get(object);
    }

    static long byteOffset(Pointer pointer) {
        return (long) BYTE_OFFSET.get(pointer);
    }

    static CUdeviceptr pointer(long address) {
        return with(new CUdeviceptr(), address);
    }

    static CUstream stream(long handle) {
        return with(new CUstream(), handle);
    }

    private static <T extends NativePointerObject> T with(T object, long handle) {
        HANDLE.set((NativePointerObject) object, handle);
        return object;
    }
}
