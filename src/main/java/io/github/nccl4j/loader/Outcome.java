package io.github.nccl4j.loader;

/** How the search for a library ended. */
sealed interface Outcome {
    record Loaded(SharedObject library, String file) implements Outcome {}

    record Failed(NativeLibrary.Status status, String message) implements Outcome {}
}
