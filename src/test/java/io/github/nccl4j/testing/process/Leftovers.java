package io.github.nccl4j.testing.process;

import io.github.nccl4j.model.MemoryTracker;
import io.github.nccl4j.testing.Eventually;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** What this process holds beyond what it held earlier: threads, descriptors, shared mappings, files and memory. */
public record Leftovers(Set<String> earlier) {
    private static final int MOST_LOOKS = 1000;

    public static Leftovers fromNow() {
        return new Leftovers(Set.copyOf(held()));
    }

    /** Returns what is left once threads have had time to end. */
    public List<String> await() {
        for (int look = 0; look < MOST_LOOKS && !find().isEmpty(); look++) {
            Eventually.pause(Duration.ofMillis(20));
        }
        return find();
    }

    private List<String> find() {
        return held().stream()
                .filter(each -> each.contains("nccl4j-") || !earlier.contains(each))
                .toList();
    }

    private static List<String> held() {
        List<String> held = new ArrayList<>();
        Thread.getAllStackTraces().keySet().forEach(thread -> held.add("thread " + thread.getName()));
        descriptors("self").stream()
                .map(Leftovers::target)
                .filter(target -> !target.isEmpty() && !target.endsWith(".jar") && !target.startsWith("/proc/"))
                .sorted()
                // Every selector's descriptors read alike, so they are told apart by counting.
                .forEach(target -> held.add("descriptor " + target + " #"
                        + held.stream().filter(each -> each.contains(target)).count()));
        sharedMappings("self").forEach(line -> held.add("mapping " + line));
        children(Path.of(System.getProperty("java.io.tmpdir"))).forEach(file -> held.add("file " + file));
        held.add("bytes of memory: " + MemoryTracker.onHost().liveBytes());
        return held;
    }

    public static List<Path> descriptors(String process) {
        return children(Path.of("/proc", process, "fd"));
    }

    /** Returns "" for a descriptor that has been closed since it was listed. */
    public static String target(Path descriptor) {
        try {
            return Files.readSymbolicLink(descriptor).toString();
        } catch (IOException closed) {
            return "";
        }
    }

    /** Returns the lines of the process's memory map that are writable and shared. */
    public static List<String> sharedMappings(String process) {
        try {
            return Files.readAllLines(Path.of("/proc", process, "maps")).stream()
                    .filter(line -> line.contains(" rw-s "))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static List<Path> children(Path directory) {
        try (Stream<Path> all = Files.list(directory)) {
            return all.toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
