package io.github.nccl4j.contract;

import io.github.nccl4j.testing.Eventually;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/** Where ranks leave each other notes without touching the GPU: a directory, or a map if they share a process. */
final class Board {
    private final Path directory;
    private final Map<String, String> notes = new ConcurrentHashMap<>();

    Board(Path directory) {
        this.directory = directory;
    }

    void post(String key, String note) {
        if (directory == null) {
            notes.put(key, note);
            return;
        }
        try {
            Path draft = Files.writeString(Files.createTempFile(directory, "draft", ""), note);
            Files.move(draft, directory.resolve(key), StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the note, or null. */
    String read(String key) {
        try {
            if (directory == null) {
                return notes.get(key);
            }
            return Files.exists(directory.resolve(key)) ? Files.readString(directory.resolve(key)) : null;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Posts this rank's note and returns all ranks' notes. Gives up once there is a note under {@code unless}. */
    List<String> exchange(String key, int rank, int ranks, String note, String unless) {
        post(key + "." + rank, note);
        return IntStream.range(0, ranks)
                .mapToObj(other -> {
                    String theirs = key + "." + other;
                    Eventually.await(
                            "rank " + other + " to reach " + key,
                            Fixture.PATIENT.multipliedBy(3),
                            () -> read(theirs) != null || read(unless) != null);
                    if (read(theirs) == null) {
                        throw new AssertionError("another rank failed first: " + read(unless));
                    }
                    return read(theirs);
                })
                .toList();
    }
}
