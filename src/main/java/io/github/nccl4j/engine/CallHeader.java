package io.github.nccl4j.engine;

import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.text.Text;

/**
 * What a rank believes an operation is. Peers compare all three words. Both halves of a message have the header of its
 * send, and no call number. {@link CompositeCalls} says what a composed operation's headers hold.
 *
 * @param signature one byte each for the kind, the type, the reduction and the number of calls fused with this one; the
 *     upper 32 bits are for a root, or for a digest of the fused calls' counts
 */
@SuppressWarnings("EnumOrdinal") // all ranks run the same release
public record CallHeader(long call, long count, long signature) {
    static long signature(CallKind kind, DataType type, ReduceOp op, int fused, int rootOrDigest) {
        return (kind == CallKind.RECV ? CallKind.SEND : kind).ordinal()
                | (long) type.ordinal() << 8
                | (long) op.ordinal() << 16
                | (long) fused << 24
                | (long) (kind.isMessage() ? 0 : rootOrDigest) << 32;
    }

    /** Returns, for example, {@code call #7 (allReduce SUM of 1,024 FLOAT32)}. */
    public String describe() {
        return describe(false);
    }

    /** Like {@link #describe()}, for the end of an edge that receives or the one that sends. */
    public String describe(boolean receiving) {
        CallKind kind = CallKind.values()[field(0)];
        DataType type = DataType.values()[field(1)];
        ReduceOp op = ReduceOp.values()[field(2)];
        boolean composed = CompositeCalls.made(kind, op);
        String data = " of " + Text.number(count) + " " + type;
        if (kind.isMessage()) {
            return "a " + (receiving ? CallKind.RECV : CallKind.SEND).method() + data
                    + (composed ? " within a composed operation" : "");
        }
        int upper = (int) (signature >>> 32);
        if (composed) {
            return CompositeCalls.describe(call, type, upper);
        }
        return "call #" + call + " (" + kind.method()
                + (kind.reduces() ? " " + op : "")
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
