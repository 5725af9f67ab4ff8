package io.github.nccl4j.interop;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Path;

/** CPython inside this JVM. Between calls its lock is free, so NumPy's deleter can take it on any thread. */
@SuppressWarnings("restricted")
final class Python {
    private static final int RTLD_NOW_GLOBAL = 0x102;

    private final SymbolLookup library;

    Python(Path libpython) {
        // NumPy's extension modules look for Python's symbols among the global ones.
        call(
                Linker.nativeLinker().defaultLookup(),
                "dlopen",
                FunctionDescriptor.of(ADDRESS, ADDRESS, JAVA_INT),
                Arena.ofAuto().allocateFrom(libpython.toString()),
                RTLD_NOW_GLOBAL);
        library = SymbolLookup.libraryLookup(libpython, Arena.global());
        call(library, "Py_InitializeEx", FunctionDescriptor.ofVoid(JAVA_INT), 0);
        call(library, "PyEval_SaveThread", FunctionDescriptor.of(ADDRESS));
    }

    /** Runs statements, and fails if one raises. Python prints the traceback. */
    void run(String code) {
        Object state = call(library, "PyGILState_Ensure", FunctionDescriptor.of(JAVA_INT));
        Object status = call(
                library,
                "PyRun_SimpleString",
                FunctionDescriptor.of(JAVA_INT, ADDRESS),
                Arena.ofAuto().allocateFrom(code));
        call(library, "PyGILState_Release", FunctionDescriptor.ofVoid(JAVA_INT), state);
        assertThat(status).as(code).isEqualTo(0);
    }

    /** Evaluates an expression that gives an address. */
    MemorySegment pointer(String expression) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = arena.allocate(ADDRESS);
            run("import ctypes; ctypes.c_uint64.from_address(" + out.address() + ").value = " + expression);
            return out.get(ADDRESS, 0);
        }
    }

    static Object call(SymbolLookup library, String name, FunctionDescriptor descriptor, Object... arguments) {
        try {
            return Linker.nativeLinker()
                    .downcallHandle(library.find(name).orElseThrow(), descriptor)
                    .invokeWithArguments(arguments);
        } catch (Throwable e) {
            throw new AssertionError(name, e);
        }
    }
}
