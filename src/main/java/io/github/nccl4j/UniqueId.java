package io.github.nccl4j;

import io.github.nccl4j.engine.nccl.NcclEngine;
import io.github.nccl4j.error.UnavailableException;
import java.util.Arrays;
import java.util.Base64;
import org.jspecify.annotations.Nullable;

/**
 * Where the ranks of a new communicator meet. One rank makes it and hands it to the others, and its process must live until
 * they have met. It serves one communicator, and whoever has it can join that. Immutable.
 */
public final class UniqueId {
    private static final String NCCL_PREFIX = "nccl1:";

    private final byte[] bytes;

    private UniqueId(byte[] bytes) {
        this.bytes = bytes;
    }

    /**
     * Makes an id for the libnccl engine, which starts listening on the interface that {@code NCCL_SOCKET_IFNAME} selects.
     *
     * @throws UnavailableException if libnccl does not load
     */
    public static UniqueId forNccl() {
        return new UniqueId(NcclEngine.uniqueId());
    }

    /** Reads what {@link #toBytes} gave, or an {@code ncclUniqueId} from other code. */
    public static UniqueId fromBytes(byte[] bytes) {
        if (bytes.length != NcclEngine.ID_BYTES) {
            throw new IllegalArgumentException("an id has " + NcclEngine.ID_BYTES + " bytes, but these are "
                    + bytes.length + "; pass all that toBytes() gave");
        }
        if (Arrays.equals(bytes, new byte[bytes.length])) {
            throw new IllegalArgumentException("the id is all zeros; check that it reached this rank");
        }
        return new UniqueId(bytes.clone());
    }

    /** Reads what {@link #toText} gave. White space around it is ignored. */
    public static UniqueId fromText(String text) {
        String stripped = text.strip();
        if (!stripped.matches(NCCL_PREFIX + "[A-Za-z0-9_-]{171}")) {
            throw new IllegalArgumentException("the text is not an id, which is \"" + NCCL_PREFIX
                    + "\" and 171 more characters; pass all that toText() gave");
        }
        return fromBytes(Base64.getUrlDecoder().decode(stripped.substring(NCCL_PREFIX.length())));
    }

    /** Returns the id's bytes. For libnccl these are the 128 of {@code ncclUniqueId}. */
    public byte[] toBytes() {
        return bytes.clone();
    }

    /** Returns the id as one word that is safe in a shell, a URL and a file. */
    public String toText() {
        return NCCL_PREFIX + Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof UniqueId id && Arrays.equals(bytes, id.bytes);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(bytes);
    }

    /** Tells ids apart in a log, without giving them away. */
    @Override
    public String toString() {
        return "libnccl id %04x".formatted(hashCode() & 0xffff);
    }
}
