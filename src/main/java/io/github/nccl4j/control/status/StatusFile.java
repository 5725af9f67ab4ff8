package io.github.nccl4j.control.status;

import io.github.nccl4j.bindings.libc.LibcH;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import io.github.nccl4j.wire.Secret;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;

/**
 * Where a process answers {@code nccl4j status}, and the secret that a caller must know. The process holds it open as a
 * file without a name, so only its user and root find it, through {@code /proc}, and no death leaves it behind.
 */
record StatusFile(InetSocketAddress address, Secret secret) {
    private static final String NAME = "nccl4j-status";
    private static final int VERSION = 1;
    private static final int MAX_BYTES = 256;

    /** Holds the file open until the result is run. Needs native access. */
    Runnable post() throws IOException {
        int descriptor;
        try (Arena arena = Arena.ofConfined()) {
            descriptor = LibcH.memfd_create(arena.allocateFrom(NAME), LibcH.MFD_CLOEXEC());
        }
        if (descriptor < 0) {
            throw new IOException("memfd_create failed; check ulimit -n");
        }
        try {
            Path file = Path.of("/proc/self/fd", Integer.toString(descriptor));
            Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
            Encoder out = new Encoder().int8(VERSION).address(address);
            secret.write(out);
            Files.write(file, out.toBytes());
        } catch (IOException e) {
            LibcH.close(descriptor);
            throw e;
        }
        return () -> LibcH.close(descriptor);
    }

    /**
     * Returns the file of the process with this directory in {@code /proc}, if it has one that this user may read.
     *
     * @throws ProtocolException if it has one that this release cannot use
     */
    static Optional<StatusFile> of(Path process) throws ProtocolException {
        try (DirectoryStream<Path> descriptors = Files.newDirectoryStream(process.resolve("fd"))) {
            for (Path descriptor : descriptors) {
                byte[] content = contentIfStatusFile(descriptor);
                if (content.length > 0) {
                    return Optional.of(parse(new Decoder(content)));
                }
            }
            return Optional.empty();
        } catch (ProtocolException e) {
            throw e;
        } catch (IOException | DirectoryIteratorException goneOrAnothers) {
            return Optional.empty();
        }
    }

    private static byte[] contentIfStatusFile(Path descriptor) {
        try {
            // Any user can give a pipe or a device this name in a mount of their own, and opening those may block.
            if (!Files.readSymbolicLink(descriptor).toString().equals("/memfd:" + NAME + " (deleted)")
                    || !Files.isRegularFile(descriptor)) {
                return new byte[0];
            }
            try (InputStream in = Files.newInputStream(descriptor)) {
                return in.readNBytes(MAX_BYTES);
            }
        } catch (IOException closedMeanwhile) {
            return new byte[0];
        }
    }

    private static StatusFile parse(Decoder in) throws ProtocolException {
        if (in.int8() != VERSION) {
            throw new ProtocolException("a status port of another release of nccl4j; ask with the job's own release");
        }
        StatusFile file = in.end(new StatusFile(in.address(), Secret.read(in)));
        if (!file.address.getAddress().isLoopbackAddress()) {
            throw new ProtocolException("a status port that is not on loopback");
        }
        return file;
    }
}
