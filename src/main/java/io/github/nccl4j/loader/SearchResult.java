package io.github.nccl4j.loader;

/** How the search for a library ended. */
sealed interface SearchResult {
    record Loaded(SharedObject library, String file) implements SearchResult {}

    record NotLoaded(NativeLibrary.Status status, String message) implements SearchResult {}
}
