package io.github.nccl4j.benchmarks.peer;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** One of the libraries built from src/main/c. Their functions take and return 64-bit words. */
@SuppressWarnings("restricted")
final class CLibrary {
    private static final MethodHandle TWO_WORDS = handle(2);

    private final SymbolLookup symbols;

    CLibrary(String name) {
        Path file = Path.of(System.getProperty("nccl4j.peers", "."), "lib" + name + ".so");
        if (!Files.exists(file)) {
            throw new IllegalStateException(
                    file + " is missing; scripts/campaign builds it if it finds cc, and mpicc for MPI");
        }
        this.symbols = SymbolLookup.libraryLookup(file, Arena.global());
    }

    private static MethodHandle handle(int words) {
        MemoryLayout[] layouts =
                Collections.nCopies(words, ValueLayout.JAVA_LONG).toArray(new MemoryLayout[0]);
        return Linker.nativeLinker().downcallHandle(FunctionDescriptor.of(ValueLayout.JAVA_LONG, layouts));
    }

    MemorySegment function(String name) {
        return symbols.find(name).orElseThrow();
    }

    /** For set-up, where speed does not matter. */
    long call(String name, long... words) {
        List<Object> arguments = new ArrayList<>(List.of(function(name)));
        Arrays.stream(words).forEach(arguments::add);
        try {
            return checked((Long) handle(words.length).invokeWithArguments(arguments));
        } catch (Throwable e) {
            throw new IllegalStateException(name + " failed", e);
        }
    }

    /** For timed code. */
    static long callQuickly(MemorySegment function, long first, long second) {
        try {
            return checked((long) TWO_WORDS.invokeExact(function, first, second));
        } catch (Throwable e) {
            throw new IllegalStateException("the C peer failed", e);
        }
    }

    private static long checked(long result) {
        if (result < 0) {
            throw new IllegalStateException("it printed the cause");
        }
        return result;
    }
}
