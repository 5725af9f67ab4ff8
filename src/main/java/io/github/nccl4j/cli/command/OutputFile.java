package io.github.nccl4j.cli.command;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.SYNC;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.UUID;

/** The file that an option names for a command's result. */
public record OutputFile(Path path, boolean replace) {
    /** Refuses at once what could not be written at the end. A link is followed, so that it stays a link. */
    public static OutputFile of(Option option, String name, boolean replace) {
        String refusal = option + " cannot write to '" + name + "': ";
        try {
            Path file = Path.of(name).toAbsolutePath();
            if (Files.exists(file)) {
                if (!Files.isRegularFile(file) || !Files.isWritable(file)) {
                    throw new IOException("it is not a plain, writable file");
                }
                if (!replace) {
                    throw new UsageException(file + " exists; name another file with " + option + ", or add --replace");
                }
                file = file.toRealPath();
            }
            Path directory = file.resolveSibling("");
            if (!Files.isDirectory(directory) || !Files.isWritable(directory)) {
                throw new UsageException(
                        refusal + directory + " is not a writable directory; create that directory or name another");
            }
            return new OutputFile(file, replace);
        } catch (IOException | InvalidPathException e) {
            throw new UsageException(refusal + e.getMessage() + "; name another file");
        }
    }

    /** A reader sees the old text or the new one, whole. */
    public void write(String text) throws IOException {
        Path draft = path.resolveSibling(".nccl4j-" + UUID.randomUUID() + ".tmp");
        try {
            Files.writeString(draft, text, CREATE_NEW, SYNC);
            if (replace) {
                Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE);
            } else {
                Files.move(draft, path);
            }
        } finally {
            Files.deleteIfExists(draft);
        }
    }
}
