package io.github.nccl4j.loader;

import java.util.List;
import java.util.stream.Stream;

/** The system properties that the loader reads, for tests in other packages. */
public final class LibraryProperties {
    private LibraryProperties() {}

    public static List<String> all() {
        return Stream.of(NativeLibrary.values())
                .map(library -> library.search.property())
                .toList();
    }
}
