package io.github.nccl4j.engine;

import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Reduction;
import java.util.List;
import java.util.stream.Stream;

/**
 * The native calls within a composed operation. Their headers differ from those of a user's calls in the reduction, which
 * neither a message nor a barrier has a use for, so the two sorts never pair up on the ring engine.
 *
 * <p>There, two barriers with the operation's number enclose the messages. In place of a root they carry what the
 * operation is, so the first makes ranks that disagree on that fail at once, where their messages might only wait for each
 * other. The second tells the engine that the call has completed, which no message does.
 */
@SuppressWarnings("EnumOrdinal") // all ranks run the same release
public final class CompositeCalls {
    private static final ReduceOp WITHIN = ReduceOp.MAX;

    private static final List<Reduction> REDUCTIONS = Stream.<Reduction>concat(
                    Stream.of(ReduceOp.values()), Stream.of(BooleanOp.values()))
            .toList();

    // The fields of a barrier's root, from the lowest: the feature, the reduction, and a hash of the count and the
    // root.
    private static final int FEATURE_BITS = 5;
    private static final int REDUCTION_BITS = 4;
    private static final int HASH_SHIFT = FEATURE_BITS + REDUCTION_BITS;

    private CompositeCalls() {}

    public static Call message(CallKind kind, DataType type, PeerRegion span) {
        Call call = new Call();
        boolean sends = kind == CallKind.SEND;
        long count = span.region().bytes() / type.bytes();
        call.set(kind, type, WITHIN, span.peer(), count, sends ? span.region() : null, sends ? null : span.region());
        return call;
    }

    public static Call barrier(ComposedOperation composite, long number) {
        int reduction = 0;
        long bytes = 0;
        if (composite instanceof ComposedOperation.Folding folding) {
            reduction = REDUCTIONS.indexOf(folding.op());
            bytes = folding.send().bytes();
        }
        // Two that collide only lose the early error, since their messages still do not pair up.
        long hash = (((bytes << 20) + composite.root()) * 0x9E3779B97F4A7C15L) >>> (Integer.SIZE + HASH_SHIFT);
        int stamp = composite.feature().ordinal() | reduction << FEATURE_BITS | (int) hash << HASH_SHIFT;
        Call call = new Call();
        call.set(CallKind.BARRIER, composite.type(), WITHIN, stamp, 0, null, null);
        call.setNumber(number);
        return call;
    }

    /** Returns whether a header with these fields is of a call that this class made. */
    static boolean made(CallKind kind, ReduceOp op) {
        return (kind == CallKind.BARRIER || kind.isMessage()) && op == WITHIN;
    }

    /** Describes the operation that a barrier with these fields belongs to. */
    static String describe(long number, DataType type, int stamp) {
        Feature feature = Feature.values()[stamp & ((1 << FEATURE_BITS) - 1)];
        Reduction op = REDUCTIONS.get((stamp >>> FEATURE_BITS) & ((1 << REDUCTION_BITS) - 1));
        int hash = stamp >>> HASH_SHIFT;
        return "call #" + number + " (" + Features.method(feature)
                + (Features.reduces(feature) ? " " + op : "") + " of " + type
                + (hash == 0 ? "" : ", whose count and root hash to " + Integer.toHexString(hash)) + ")";
    }
}
