package io.github.nccl4j.libnccl;

import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.model.CallConfig;
import io.github.nccl4j.model.Configured;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;

/**
 * Guesses whether libnccl will enqueue a call at once. It connects an algorithm or a peer at the first call that needs it,
 * and that call blocks until the other ranks make theirs. It chooses the algorithm by operation, type, reduction and size,
 * so a call is warm when one like it, within a factor of two in size, has been made. For the holder of the call order's lock.
 */
@SuppressWarnings("EnumOrdinal") // array indices
final class ConnectedShapes {
    private static final int TYPES = DataType.values().length;
    private static final int OPS = ReduceOp.values().length + 1;

    /** One bit for each power of two. */
    private final long[] sizes = new long[CallKind.values().length * TYPES * OPS];

    /** For each root or peer, one bit for each kind. */
    private final int[] kinds;

    private final Set<CallConfig> configs = Collections.newSetFromMap(new WeakHashMap<>());

    ConnectedShapes(int size) {
        this.kinds = new int[size];
    }

    /** Returns whether the call is warm, which it is from now on. */
    boolean touch(Call call) {
        int op = call.reduction() instanceof ReduceOp known ? known.ordinal() : OPS - 1;
        int shape = (call.kind().ordinal() * TYPES + call.type().ordinal()) * OPS + op;
        long size = 1L << (Long.SIZE - Long.numberOfLeadingZeros(call.count()));
        // An empty call connects nothing.
        int kind = call.count() == 0 && call.kind().isCollective()
                ? 0
                : 1 << call.kind().ordinal();
        boolean warm = (sizes[shape] & size) != 0 && (kinds[call.root()] & kind) == kind;
        sizes[shape] |= size;
        kinds[call.root()] |= kind;
        boolean newConfig = call.detail() instanceof Configured configured && configs.add(configured.config());
        return warm && !newConfig;
    }
}
