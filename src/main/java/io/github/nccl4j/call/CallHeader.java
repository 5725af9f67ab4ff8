package io.github.nccl4j.call;

import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Reduction;
import io.github.nccl4j.text.Text;
import java.util.List;
import java.util.stream.Stream;

/**
 * What a rank believes an operation is. Peers compare all three words. Both halves of a message have the header of its
 * send, and no call number.
 *
 * @param signature from the lowest byte: the kind, the type, the reduction, and the number of calls fused with this one. A
 *     composed call has its feature in place of that number, and its messages have a 1 there, so that they never pair up
 *     with a user's. The upper 32 bits are for a root, or for a digest of the fused calls' counts.
 */
@SuppressWarnings("EnumOrdinal") // all ranks run the same release
public record CallHeader(long call, long count, long signature) {
    private static final List<Reduction> REDUCTIONS = Stream.<Reduction>concat(
                    Stream.of(ReduceOp.values()), Stream.of(BooleanOp.values()))
            .toList();

    static long signature(CallKind kind, DataType type, ReduceOp op, int fused, int rootOrDigest) {
        return pack(kind, type, op.ordinal(), fused, rootOrDigest);
    }

    /** For a composed call, or one of its messages. */
    static long composedSignature(CallKind kind, DataType type, Reduction op, Feature feature, int root) {
        return pack(kind, type, REDUCTIONS.indexOf(op), kind.isMessage() ? 1 : feature.ordinal(), root);
    }

    private static long pack(CallKind kind, DataType type, int reduction, int fourth, int upper) {
        return (kind == CallKind.RECV ? CallKind.SEND : kind).ordinal()
                | (long) type.ordinal() << 8
                | (long) reduction << 16
                | (long) fourth << 24
                | (long) (kind.isMessage() ? 0 : upper) << 32;
    }

    /** Returns, for example, {@code call #7 (allReduce SUM of 1,024 FLOAT32)}. */
    public String describe() {
        return describe(false);
    }

    /** Like {@link #describe()}, for the end of an edge that receives or the one that sends. */
    public String describe(boolean receiving) {
        CallKind kind = CallKind.values()[field(0)];
        DataType type = DataType.values()[field(1)];
        String op = " " + REDUCTIONS.get(field(2));
        String data = " of " + Text.number(count) + " " + type;
        int upper = (int) (signature >>> 32);
        if (kind.isMessage()) {
            return "a " + (receiving ? CallKind.RECV : CallKind.SEND).method() + data
                    + (field(3) == 0 ? "" : " within a composed operation");
        }
        if (kind == CallKind.COMPOSED) {
            Feature feature = Feature.values()[field(3)];
            return "call #" + call + " (" + Features.method(feature)
                    + (Features.reduces(feature) ? op + data : " of " + type)
                    + (Features.hasRoot(feature) ? ", root " + upper : "") + ")";
        }
        return "call #" + call + " (" + kind.method()
                + (kind.reduces() ? op : "")
                + (kind == CallKind.BARRIER ? "" : data)
                + (kind.hasRoot() ? ", root " + upper : "")
                + (field(3) == 0
                        ? ""
                        : ", in a group with " + field(3) + " more whose counts hash to " + Integer.toHexString(upper))
                + ")";
    }

    private int field(int index) {
        return (int) (signature >>> (8 * index)) & 0xff;
    }
}
