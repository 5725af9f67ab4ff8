package io.github.nccl4j;

import io.github.nccl4j.control.bootstrap.Rendezvous;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.libnccl.NcclEngine;
import io.github.nccl4j.sync.FailureLatch;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Where the ranks of a new communicator meet. One rank makes it and hands it to the others, and its process must live until
 * they have met. It serves one communicator, and whoever has it can join that. Immutable.
 */
public final class UniqueId {
    private static final String PREFIX = "nccl4j1:";
    private static final String NCCL_PREFIX = "nccl1:";

    private final byte[] bytes;

    /** Whether a copy may exist, with which ranks can come after this object has been collected. */
    private final AtomicBoolean copied = new AtomicBoolean();

    private UniqueId() {
        WeakReference<UniqueId> self = new WeakReference<>(this);
        AtomicBoolean wasCopied = copied;
        FailureLatch dropped = () -> {
            if (self.refersTo(null) && !wasCopied.get()) {
                throw new CommunicationException(Reason.ABORTED, List.of(), "the id was dropped unused", null);
            }
        };
        this.bytes = Rendezvous.open(dropped).toBytes();
    }

    private UniqueId(byte[] bytes) {
        this.bytes = bytes;
    }

    /**
     * Makes an id for any engine and any memory, and listens for the ranks on the interface that {@code
     * NCCL_SOCKET_IFNAME} selects. The first must come within an hour. An id that is collected before it was
     * ever used or turned into bytes or text stops listening at once.
     */
    public static UniqueId create() {
        return new UniqueId();
    }

    /**
     * Makes an id of libnccl's own, which ranks in other languages can use too. Such ranks hear of each other's failures
     * only through libnccl or the timeout. libnccl starts listening on the interface that {@code NCCL_SOCKET_IFNAME} selects.
     *
     * @throws UnavailableException if libnccl does not load
     */
    public static UniqueId forNccl() {
        return new UniqueId(NcclEngine.uniqueId());
    }

    /** Reads what {@link #toBytes} gave, or an {@code ncclUniqueId} from other code. */
    public static UniqueId fromBytes(byte[] bytes) {
        if (Rendezvous.recognizes(bytes)) {
            return new UniqueId(Rendezvous.fromBytes(bytes).toBytes());
        }
        if (bytes.length != NcclEngine.ID_BYTES) {
            throw new IllegalArgumentException("these " + bytes.length + " bytes are neither an id of nccl4j nor the "
                    + NcclEngine.ID_BYTES + " of one of libnccl; pass all that toBytes() gave");
        }
        if (Arrays.equals(bytes, new byte[bytes.length])) {
            throw new IllegalArgumentException("the id is all zeros; check that it reached this rank");
        }
        return new UniqueId(bytes.clone());
    }

    /** Reads what {@link #toText} gave. White space around it is ignored. */
    public static UniqueId fromText(String text) {
        String stripped = text.strip();
        String digit = "[A-Za-z0-9_-]";
        if (!stripped.matches(
                NCCL_PREFIX + digit + "{171}|" + PREFIX + "(" + digit + "{4}){1,200}(" + digit + "{2,3})?")) {
            throw new IllegalArgumentException("the text is not an id, which starts with \"" + PREFIX + "\", or is \""
                    + NCCL_PREFIX + "\" and 171 more characters; pass all that toText() gave");
        }
        return fromBytes(Base64.getUrlDecoder().decode(stripped.substring(stripped.indexOf(':') + 1)));
    }

    /** Returns the id's bytes. For libnccl these are the 128 of {@code ncclUniqueId}. */
    public byte[] toBytes() {
        try {
            copied.set(true);
            return bytes.clone();
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Returns the id as one word that is safe in a shell, a URL and a file. */
    public String toText() {
        return (isForNccl() ? NCCL_PREFIX : PREFIX)
                + Base64.getUrlEncoder().withoutPadding().encodeToString(toBytes());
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
        return "%s id %04x".formatted(isForNccl() ? "libnccl" : "nccl4j", hashCode() & 0xffff);
    }

    boolean isForNccl() {
        return bytes.length == NcclEngine.ID_BYTES;
    }
}
