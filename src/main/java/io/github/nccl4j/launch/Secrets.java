package io.github.nccl4j.launch;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.wire.Secret;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HexFormat;
import java.util.Optional;

/** The long-lived keys from which each job's secret is derived. */
final class Secrets {
    static final String HOW_TO_MAKE = "make one with: umask 077; head -c 32 /dev/urandom | base64 > FILE";

    private static final int MIN_BYTES = 16;
    private static final int MAX_BYTES = 4096;

    private Secrets() {}

    static String fresh() {
        return HexFormat.of().formatHex(Secret.nonce());
    }

    /** Returns the key that our launcher or the user gave, if any. */
    static Optional<byte[]> given(Variables variables) {
        return variables
                .find(Variables.SECRET)
                .map(text -> longEnough(text.getBytes(UTF_8), Variables.SECRET, "unset it, or make it longer"))
                .or(() -> variables.find(Variables.SECRET_FILE).map(Secrets::readNamedFile));
    }

    static byte[] readNamedFile(String name) {
        String subject = Variables.SECRET_FILE + " names " + name + ", which";
        try {
            Path file = Path.of(name);
            PosixFileAttributes attributes = Files.readAttributes(file, PosixFileAttributes.class);
            if (!attributes.isRegularFile() || attributes.size() > MAX_BYTES) {
                throw new Nccl4jException(
                        subject + " is not a plain file of at most " + MAX_BYTES + " bytes; " + HOW_TO_MAKE);
            }
            if (attributes.permissions().contains(PosixFilePermission.OTHERS_READ)
                    || attributes.permissions().contains(PosixFilePermission.OTHERS_WRITE)) {
                throw new Nccl4jException(subject + " is open to all users; run chmod 600 on it");
            }
            return longEnough(content(file), subject, HOW_TO_MAKE);
        } catch (NoSuchFileException e) {
            throw new Nccl4jException(subject + " does not exist on this host; copy it here, or " + HOW_TO_MAKE, e);
        } catch (IOException | InvalidPathException e) {
            throw new Nccl4jException(subject + " cannot be read (" + e + "); check its path and owner", e);
        }
    }

    /** Returns this user's key on this host, and makes it at first use. The directory may be shared, if it is sticky. */
    static byte[] userKey(Path directory) {
        String otherwise = "set " + Variables.SECRET_FILE + " to a file of your own (" + HOW_TO_MAKE + ")";
        try {
            Object uid = Files.getAttribute(Path.of("/proc/self"), "unix:uid");
            Path file = directory.resolve("nccl4j-" + uid + ".v1.key");
            if (Files.notExists(file, NOFOLLOW_LINKS)) {
                create(file, directory);
            }
            PosixFileAttributes attributes = Files.readAttributes(file, PosixFileAttributes.class, NOFOLLOW_LINKS);
            String fix = "remove it, or " + otherwise;
            if (!attributes.isRegularFile()
                    || !uid.equals(Files.getAttribute(file, "unix:uid", NOFOLLOW_LINKS))
                    || !PosixFilePermissions.toString(attributes.permissions()).endsWith("------")) {
                throw new Nccl4jException(
                        "the key " + file + " is not a plain file that this user owns and no other can use; " + fix);
            }
            return longEnough(content(file), "the key " + file, fix);
        } catch (IOException e) {
            throw new Nccl4jException("cannot keep this user's key in " + directory + " (" + e + "); " + otherwise, e);
        }
    }

    /** Ranks race to do this. A link appears whole and never replaces a file, so all read the winner's key. */
    private static void create(Path file, Path directory) throws IOException {
        var ownerOnly = PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"));
        Path draft = Files.createTempFile(directory, "nccl4j-", ".new", ownerOnly);
        try {
            Files.createLink(file, Files.writeString(draft, fresh()));
        } catch (FileAlreadyExistsException lostTheRace) {
            // The winner's key is as good.
        } finally {
            Files.delete(draft);
        }
    }

    /** Drops what editors add: a UTF-8 byte order mark, and line ends at the end. Latin-1 keeps any other byte. */
    private static byte[] content(Path file) throws IOException {
        return Files.readString(file, ISO_8859_1)
                .replaceAll("\\A\\xEF\\xBB\\xBF|[\\r\\n]+\\z", "")
                .getBytes(ISO_8859_1);
    }

    private static byte[] longEnough(byte[] key, String subject, String fix) {
        if (key.length < MIN_BYTES) {
            throw new Nccl4jException(
                    subject + " holds " + key.length + " bytes, but a secret needs " + MIN_BYTES + "; " + fix);
        }
        return key;
    }
}
