package io.github.nccl4j.algorithm;

import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Reduction;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the API offers and the ring engine lacks. */
public final class RingLimits {
    /** The types that it reduces. It copies any. */
    public static final Set<DataType> TYPES =
            Collections.unmodifiableSet(EnumSet.range(DataType.INT8, DataType.BFLOAT16));

    private static final String FIX = "; the libnccl engine has it, on GPUs: Config.builder().engine(Engine.NCCL)";

    private RingLimits() {}

    public static void check(Call call, int rank) {
        String what = lacking(call.kind(), call.type(), call.reduction(), call.detail() != null);
        if (what != null && call.kind() != CallKind.COMPOSED) {
            throw lacks(call.kind().method(), rank, what);
        }
    }

    /** Returns what the ring engine lacks for such a call, or null. */
    public static @Nullable String lacking(CallKind kind, DataType type, Reduction op, boolean configured) {
        if (!kind.isCollective() && !kind.isMessage()) {
            return "this operation";
        }
        if (kind.reduces() && !TYPES.contains(type)) {
            return "arithmetic on " + type;
        }
        if (!(op instanceof ReduceOp)) {
            return "a custom reduction";
        }
        return configured ? "CallConfig" : null;
    }

    public static String reason(String lacking) {
        return "the ring engine lacks " + lacking + FIX;
    }

    /** Refuses libnccl's settings. {@code why} is the reason that the ring engine was chosen. */
    public static void check(Config config, String why) {
        List<String> foreign = config.ncclFields().keySet().stream()
                .filter(field -> !field.equals("maxCTAs"))
                .toList();
        if (!foreign.isEmpty()) {
            throw new UnsupportedOperationException("the ring engine was chosen (" + why + "), and lacks the setting "
                    + String.join(", ", foreign) + FIX);
        }
    }

    /** Returns whether the configuration has a setting that only the ring engine honours. */
    public static boolean namesTransports(Config config) {
        return !config.transports().isEmpty() || config.network().isPresent() || config.gpuDirect();
    }

    public static UnsupportedOperationException lacks(String operation, int rank, String what) {
        return new UnsupportedOperationException(operation + " on rank " + rank + ": " + reason(what));
    }
}
