package io.github.nccl4j.cli.tune;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.SYNC;

import io.github.nccl4j.cli.command.UsageException;
import io.github.nccl4j.error.Nccl4jException;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.UUID;

/** Where the table goes. People edit tables, so one is replaced only on request. */
record Destination(Path file, boolean replace) {
    /** Refuses at once what could not be written at the end. A link is followed, so that it stays a link. */
    static Destination of(String name, boolean replace) {
        try {
            Path file = Path.of(name).toAbsolutePath();
            if (!Files.exists(file)) {
                return inWritableDirectory(file, replace);
            }
            if (!Files.isRegularFile(file) || !Files.isWritable(file)) {
                throw new IOException("it is not a plain, writable file");
            }
            if (!replace) {
                throw new UsageException(file + " exists; name another file with -o, or add --replace");
            }
            return inWritableDirectory(file.toRealPath(), true);
        } catch (IOException | InvalidPathException e) {
            throw new UsageException("cannot write the table to '" + name + "': " + e.getMessage() + "; change -o");
        }
    }

    private static Destination inWritableDirectory(Path file, boolean replace) throws IOException {
        Path directory = file.resolveSibling("");
        if (Files.isDirectory(directory) && Files.isWritable(directory)) {
            return new Destination(file, replace);
        }
        throw new IOException(directory + " is not a writable directory");
    }

    /** A reader sees the old table or the new one, whole. If it cannot be written, it is printed. */
    void write(String table, PrintStream out) {
        Path next = file.resolveSibling(".nccl4j-tune-" + UUID.randomUUID());
        try {
            try {
                Files.writeString(next, table, CREATE_NEW, SYNC);
                if (replace) {
                    Files.move(next, file, StandardCopyOption.ATOMIC_MOVE);
                } else {
                    Files.move(next, file);
                }
            } finally {
                Files.deleteIfExists(next);
            }
        } catch (IOException e) {
            out.print(table);
            throw new Nccl4jException("cannot write " + file + " (" + e + "); save the table printed above", e);
        }
        out.println("# wrote " + file + "; set NCCL4J_TUNING_FILE to it on every rank");
    }
}
