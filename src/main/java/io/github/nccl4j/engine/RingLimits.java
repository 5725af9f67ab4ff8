package io.github.nccl4j.engine;

import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** What the API offers and the ring engine lacks. */
public final class RingLimits {
    /** The types that it reduces. It copies any. */
    public static final Set<DataType> TYPES =
            Collections.unmodifiableSet(EnumSet.range(DataType.INT8, DataType.BFLOAT16));

    private static final String FIX = "; the libnccl engine has it, on GPUs: Config.builder().engine(Engine.NCCL)";

    private RingLimits() {}

    public static void check(Call call, int rank) {
        Kind kind = call.kind();
        if (!kind.isCollective() && !kind.isMessage()) {
            throw lacks(kind.method(), rank, "this operation");
        }
        if (kind.reduces() && !TYPES.contains(call.type())) {
            throw lacks(kind.method(), rank, "arithmetic on " + call.type());
        }
        if (!(call.reduction() instanceof ReduceOp)) {
            throw lacks(kind.method(), rank, "a custom reduction");
        }
        if (call.detail() != null) {
            throw lacks(kind.method(), rank, "CallConfig");
        }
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
        return new UnsupportedOperationException(
                operation + " on rank " + rank + ": the ring engine lacks " + what + FIX);
    }
}
