package io.github.nccl4j.examples.spark;

import io.github.nccl4j.examples.training.Model;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;

/** A model in a file that all executors see. */
record Checkpoint(Path file) {
    /** Returns the model that was saved last, or the untrained one. */
    Model load() throws IOException {
        try {
            return Files.exists(file) ? Model.fromBytes(Files.readAllBytes(file)) : Model.initial();
        } catch (IllegalArgumentException e) {
            throw new IOException(file + " is not a checkpoint: " + e.getMessage() + "; name another file", e);
        }
    }

    /** Replaces the file whole, so a task that is killed here leaves the last checkpoint as it was. */
    void save(Model model) throws IOException {
        Path partial = Files.createTempFile(file.toAbsolutePath().getParent(), "checkpoint", ".partial");
        try {
            Files.write(partial, model.toBytes(), StandardOpenOption.WRITE, StandardOpenOption.SYNC);
            Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(partial);
        }
    }
}
