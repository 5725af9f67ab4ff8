package io.github.nccl4j.control.regroup;

import io.github.nccl4j.control.bootstrap.Rendezvous;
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
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The parts of split and grow that are the same for every kind of mesh. */
public final class RegroupRules {
    /** The colour of a rank that takes part in a split but joins no new mesh. */
    public static final int NO_COLOR = -1;

    /** One colour of a split: a name for its job, and its ranks by their old numbers, in their new order. */
    public record SplitGroup(UUID job, List<Integer> ranks) {}

    private record SplitRequest(int rank, int color, int key, UUID job) {}

    private RegroupRules() {}

    public static byte[] splitRequest(int color, int key) {
        return new Encoder().int32(color).int32(key).id(UUID.randomUUID()).toBytes();
    }

    /** Returns the group of this colour, given all ranks' requests. A bad colour is refused on every rank alike. */
    public static Optional<SplitGroup> group(List<byte[]> gathered, int color) {
        List<SplitRequest> group = new ArrayList<>();
        for (int rank = 0; rank < gathered.size(); rank++) {
            SplitRequest splitRequest;
            try {
                Decoder in = new Decoder(gathered.get(rank));
                splitRequest = in.end(new SplitRequest(rank, in.int32(), in.int32(), in.id()));
            } catch (ProtocolException e) {
                throw otherCall("split", rank, e);
            }
            if (splitRequest.color() < NO_COLOR) {
                throw new IllegalArgumentException("split: rank " + rank + " gave the color " + splitRequest.color()
                        + ", but a color is 0 or more, or " + NO_COLOR + " for none");
            }
            if (splitRequest.color() == color && color != NO_COLOR) {
                group.add(splitRequest);
            }
        }
        group.sort(Comparator.comparingInt(SplitRequest::key));
        return group.stream()
                .findFirst()
                .map(first -> new SplitGroup(
                        first.job(), group.stream().map(SplitRequest::rank).toList()));
    }

    /** Returns what a member tells the others in a grow. Its invitation travels encrypted under the mesh's secret. */
    public static byte[] growRequest(Secret secret, @Nullable Rendezvous mine, int newSize) {
        byte[] nonce = Secret.nonce();
        return new Encoder()
                .int32(newSize)
                .raw(nonce)
                .bytes(mine == null ? new byte[0] : secret.mask(nonce, mine.toBytes()))
                .toBytes();
    }

    /** Returns the invitation of the lowest member that has one, given all members' requests. */
    public static Rendezvous invitation(List<byte[]> gathered, Secret secret, int ownRank, int newSize) {
        Rendezvous found = null;
        for (int rank = 0; rank < gathered.size(); rank++) {
            try {
                Decoder in = new Decoder(gathered.get(rank));
                int size = in.int32();
                byte[] invitation = in.end(secret.mask(in.raw(Secret.BYTES), in.bytes()));
                if (size != newSize || size <= gathered.size()) {
                    throw new IllegalArgumentException("grow: all members must give the same size, above the present "
                            + gathered.size() + ", but rank " + rank + " gave " + size
                            + (size == newSize ? "" : " and rank " + ownRank + " gave " + newSize));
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
}
