package io.github.nccl4j.sync;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * Brings a fault in mapped memory, such as a file that has shrunk, to where it can be handled. In compiled code the JVM
 * cuts the copy short and throws its {@link InternalError} only when some method next returns, which with inlining may be
 * after half the data has gone to a peer.
 */
public final class MemoryFaults {
    /** Not final, so that the compiler cannot inline the call and there is a real return. */
    @SuppressWarnings("FieldCanBeFinal")
    private static MethodHandle nothing = MethodHandles.empty(MethodType.methodType(void.class));

    private MemoryFaults() {}

    /** Throws the error of this thread's earlier accesses, if there is one. Takes a few nanoseconds. */
    public static void throwPending() {
        try {
            nothing.invokeExact();
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable impossible) {
            throw new AssertionError(impossible);
        }
    }
}
