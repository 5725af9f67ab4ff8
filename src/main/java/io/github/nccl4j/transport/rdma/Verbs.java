package io.github.nccl4j.transport.rdma;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.github.nccl4j.bindings.verbs.VerbsH;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout.PathElement;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.ArrayList;
import java.util.List;

/** Turns libibverbs's ways of failing into exceptions. */
@SuppressWarnings("restricted")
final class Verbs {
    private static final int ENOMEM = 12;

    /** A function that returns null and sets errno, which the generated stubs do not capture. For set-up only. */
    static final class Maker {
        private final String name;
        private final MethodHandle handle;

        Maker(String name, MemorySegment address, FunctionDescriptor descriptor) {
            this.name = name;
            this.handle =
                    Linker.nativeLinker().downcallHandle(address, descriptor, Linker.Option.captureCallState("errno"));
        }

        /** Returns what the function made, as a segment of the given size. */
        MemorySegment make(long bytes, Object... arguments) throws IOException {
            MemorySegment made;
            int errno;
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
                List<Object> all = new ArrayList<>(List.of(arguments));
                all.addFirst(state);
                made = (MemorySegment) handle.invokeWithArguments(all);
                errno = state.get(
                        JAVA_INT, Linker.Option.captureStateLayout().byteOffset(PathElement.groupElement("errno")));
            } catch (RuntimeException | Error e) {
                throw e;
            } catch (Throwable e) {
                throw new AssertionError("a native function throws nothing", e);
            }
            if (made.address() == 0) {
                throw failure(name, errno);
            }
            return made.reinterpret(bytes);
        }
    }

    private Verbs() {}

    /** For functions that return an error number. */
    static void check(int result, String call) throws IOException {
        if (result != 0) {
            throw failure(call, Math.abs(result));
        }
    }

    static String string(MemorySegment pointer) {
        return pointer.reinterpret(Long.MAX_VALUE).getString(0);
    }

    private static IOException failure(String call, int errno) {
        boolean locks = errno == ENOMEM && !call.startsWith("ibv_post");
        return new IOException(call + " failed: " + string(VerbsH.strerror(errno))
                + (locks ? ". RDMA locks its memory: raise the limit with ulimit -l unlimited" : ""));
    }
}
