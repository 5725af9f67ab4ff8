package io.github.nccl4j.control.regroup;

import io.github.nccl4j.control.bootstrap.Rendezvous;
import io.github.nccl4j.control.failure.Failure;
import io.github.nccl4j.control.mesh.Mesh;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.CommunicationException.Reason;
import io.github.nccl4j.wire.Decoder;
import io.github.nccl4j.wire.Encoder;
import io.github.nccl4j.wire.Secret;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The parts of split, shrink and grow that are the same for every kind of mesh. */
public final class RegroupRules {
    /** One colour of a split: a name for its job, and its ranks by their old numbers, in their new order. */
    public record Group(UUID job, List<Integer> ranks) {}

    private record Wish(int rank, int color, int key, UUID job) {}

    private RegroupRules() {}

    public static byte[] wish(int color, int key) {
        return new Encoder().int32(color).int32(key).id(UUID.randomUUID()).toBytes();
    }

    /** Returns the group of this colour, given all ranks' wishes. A bad colour is refused on every rank alike. */
    public static Optional<Group> group(List<byte[]> gathered, int color) {
        List<Wish> group = new ArrayList<>();
        for (int rank = 0; rank < gathered.size(); rank++) {
            Wish wish;
            try {
                Decoder in = new Decoder(gathered.get(rank));
                wish = in.end(new Wish(rank, in.int32(), in.int32(), in.id()));
            } catch (ProtocolException e) {
                throw otherCall("split", rank, e);
            }
            if (wish.color() < Mesh.NO_COLOR) {
                throw new IllegalArgumentException("split: rank " + rank + " gave the color " + wish.color()
                        + ", but a color is 0 or more, or " + Mesh.NO_COLOR + " for none");
            }
            if (wish.color() == color && color != Mesh.NO_COLOR) {
                group.add(wish);
            }
        }
        group.sort(Comparator.comparingInt(Wish::key));
        return group.stream()
                .findFirst()
                .map(first ->
                        new Group(first.job(), group.stream().map(Wish::rank).toList()));
    }

    /** Returns the invitation of the lowest member that has one. It travels encrypted under the mesh's secret. */
    public static Rendezvous shareInvitation(Mesh mesh, Secret secret, @Nullable Rendezvous mine, int newSize) {
        byte[] nonce = Secret.nonce();
        List<byte[]> gathered = mesh.allGather(new Encoder()
                .int32(newSize)
                .raw(nonce)
                .bytes(mine == null ? new byte[0] : secret.mask(nonce, mine.toBytes()))
                .toBytes());
        Rendezvous found = null;
        for (int rank = 0; rank < gathered.size(); rank++) {
            try {
                Decoder in = new Decoder(gathered.get(rank));
                int size = in.int32();
                byte[] invitation = in.end(secret.mask(in.raw(Secret.BYTES), in.bytes()));
                if (size != newSize || size <= mesh.size()) {
                    throw new IllegalArgumentException("grow: all members must give the same size, above the present "
                            + mesh.size() + ", but rank " + rank + " gave " + size
                            + (size == newSize ? "" : " and rank " + mesh.rank() + " gave " + newSize));
                }
                if (found == null && invitation.length > 0) {
                    found = Rendezvous.fromBytes(invitation);
                }
            } catch (ProtocolException e) {
                throw otherCall("grow", rank, e);
            }
        }
        if (found == null) {
            throw new IllegalArgumentException("grow: no member gave an invitation; pass the newcomers' id on one");
        }
        return found;
    }

    private static CommunicationException otherCall(String call, int rank, ProtocolException cause) {
        String message = call + ": rank " + rank + " is in another call; every rank must make the same calls";
        return new CommunicationException(Reason.MISMATCH, List.of(rank), message, cause);
    }

    public static void checkShrink(Mesh mesh, Set<Integer> exclude, boolean shrunkBefore) {
        if (shrunkBefore) {
            throw new IllegalStateException("rank " + mesh.rank() + " has already shrunk this communicator; shrink the"
                    + " one that it got then");
        }
        for (int rank : exclude) {
            if (rank < 0 || rank >= mesh.size() || rank == mesh.rank()) {
                throw new IllegalArgumentException(
                        "shrink on rank " + mesh.rank() + " of " + mesh.size() + " cannot exclude rank " + rank
                                + "; name other ranks only, and close those that are to leave");
            }
        }
    }

    public static CommunicationException interrupted(int rank) {
        return Failure.of(Reason.ABORTED, rank, "rank " + rank + " was interrupted or closed in shrink")
                .toException();
    }
}
