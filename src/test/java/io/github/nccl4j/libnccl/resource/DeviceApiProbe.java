package io.github.nccl4j.libnccl.resource;

import static java.lang.foreign.ValueLayout.ADDRESS;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;

/** One build of {@code src/test/native/device_api_probe.cc}. */
@SuppressWarnings("restricted")
final class DeviceApiProbe {
    private final SymbolLookup symbols;

    DeviceApiProbe(Path library) {
        symbols = SymbolLookup.libraryLookup(library, Arena.global());
    }

    int version() {
        return Integer.parseInt(fields("facts", MemorySegment.NULL).get("version"));
    }

    String text(String function, MemorySegment argument) {
        try {
            MemorySegment text = (MemorySegment) Linker.nativeLinker()
                    .downcallHandle(symbols.find(function).orElseThrow(), FunctionDescriptor.of(ADDRESS, ADDRESS))
                    .invokeExact(argument);
            return text.reinterpret(Integer.MAX_VALUE).getString(0);
        } catch (Throwable e) {
            throw new AssertionError(function, e);
        }
    }

    /** Reads lines of {@code name=value}. */
    Map<String, String> fields(String function, MemorySegment argument) {
        Map<String, String> fields = new TreeMap<>();
        text(function, argument).lines().map(line -> line.split("=", 2)).forEach(pair -> fields.put(pair[0], pair[1]));
        return fields;
    }

    @Override
    public String toString() {
        return "the headers of " + version();
    }
}
