package io.github.nccl4j.loader;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;
import java.util.Optional;

/**
 * A library opened with {@code dlopen}, and never closed.
 *
 * <p>{@link SymbolLookup#libraryLookup} tells neither why a library failed to load nor which file it loaded.
 */
@SuppressWarnings("restricted")
record SharedObject(MemorySegment handle) implements SymbolLookup {
    /** Binds every symbol at once, so that a missing one is an error here and not a dead process later. */
    private static final int RTLD_NOW = 2;

    private static final int RTLD_DI_LINKMAP = 2;

    /** Where {@code l_name} is in {@code struct link_map}. */
    private static final long LINK_MAP_NAME_OFFSET = 8;

    private static final MethodHandle DLOPEN = link("dlopen", FunctionDescriptor.of(ADDRESS, ADDRESS, JAVA_INT));
    private static final MethodHandle DLSYM = link("dlsym", FunctionDescriptor.of(ADDRESS, ADDRESS, ADDRESS));
    private static final MethodHandle DLERROR = link("dlerror", FunctionDescriptor.of(ADDRESS));
    private static final MethodHandle DLINFO =
            link("dlinfo", FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_INT, ADDRESS));

    /**
     * Opens a file, or a bare name through the dynamic loader's search path.
     *
     * @throws IOException whose message is {@code dlerror}'s text
     */
    static SharedObject open(String name) throws IOException {
        String reason = "dlopen gave no reason";
        try (Arena arena = Arena.ofConfined()) {
            // The next dl call on this OS thread frees dlerror's text, and the JVM may make one while it links a call
            // site. The first pass links everything, so that nothing intervenes in the second.
            MemorySegment nativeName = arena.allocateFrom(name);
            for (int pass = 0; pass < 2; pass++) {
                MemorySegment handle = (MemorySegment) DLOPEN.invokeExact(nativeName, RTLD_NOW);
                if (handle.address() != 0) {
                    return new SharedObject(handle);
                }
                MemorySegment error = (MemorySegment) DLERROR.invokeExact();
                reason = error.address() == 0 ? reason : string(error);
            }
        } catch (Throwable e) {
            throw unchecked(e);
        }
        throw new IOException(reason);
    }

    @Override
    public Optional<MemorySegment> find(String symbol) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment address = (MemorySegment) DLSYM.invokeExact(handle, arena.allocateFrom(symbol));
            return address.address() == 0 ? Optional.empty() : Optional.of(address);
        } catch (Throwable e) {
            throw unchecked(e);
        }
    }

    /** Returns the file that was loaded, with symbolic links resolved. */
    String file() {
        String name;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment linkMap = arena.allocate(ADDRESS);
            if ((int) DLINFO.invokeExact(handle, RTLD_DI_LINKMAP, linkMap) != 0) {
                throw new IllegalStateException("dlinfo refused a handle that dlopen returned");
            }
            name = string(linkMap.get(ADDRESS, 0)
                    .reinterpret(LINK_MAP_NAME_OFFSET + ADDRESS.byteSize())
                    .get(ADDRESS, LINK_MAP_NAME_OFFSET));
        } catch (Throwable e) {
            throw unchecked(e);
        }
        try {
            return Path.of(name).toRealPath().toString();
        } catch (IOException deletedSinceLoading) {
            return name;
        }
    }

    private static String string(MemorySegment pointer) {
        return pointer.reinterpret(Long.MAX_VALUE).getString(0);
    }

    private static MethodHandle link(String name, FunctionDescriptor descriptor) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(linker.defaultLookup().find(name).orElseThrow(), descriptor);
    }

    private static RuntimeException unchecked(Throwable thrown) {
        if (thrown instanceof Error error) {
            throw error;
        }
        return thrown instanceof RuntimeException runtime ? runtime : new IllegalStateException(thrown);
    }
}
