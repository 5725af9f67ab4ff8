package io.github.nccl4j.call;

import io.github.nccl4j.model.AllGatherV;
import io.github.nccl4j.model.AllReduce;
import io.github.nccl4j.model.AllToAllV;
import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.ExclusiveScan;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.GatherV;
import io.github.nccl4j.model.Operation;
import io.github.nccl4j.model.Reduce;
import io.github.nccl4j.model.ReduceScatter;
import io.github.nccl4j.model.Scan;
import io.github.nccl4j.model.ScatterV;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Tells composed operations from native ones, and names them. */
public final class Features {
    private static final Pattern WORD_START = Pattern.compile("_(.)");

    private Features() {}

    /** Returns the feature of an operation that only the hybrid mode has, and null for any other. Allocates nothing. */
    public static @Nullable Feature composed(@Nullable Operation operation) {
        return switch (operation) {
            case AllReduce it -> it.op() instanceof BooleanOp ? Feature.ALL_REDUCE : null;
            case ReduceScatter it -> it.op() instanceof BooleanOp ? Feature.REDUCE_SCATTER : null;
            case Reduce it -> it.op() instanceof BooleanOp ? Feature.REDUCE : null;
            case GatherV _ -> Feature.GATHER_V;
            case ScatterV _ -> Feature.SCATTER_V;
            case AllGatherV _ -> Feature.ALL_GATHER_V;
            case AllToAllV _ -> Feature.ALL_TO_ALL_V;
            case Scan _ -> Feature.SCAN;
            case ExclusiveScan _ -> Feature.EXCLUSIVE_SCAN;
            case null, default -> null;
        };
    }

    public static boolean scans(Feature feature) {
        return feature == Feature.SCAN || feature == Feature.EXCLUSIVE_SCAN;
    }

    /** For a composed operation. */
    static boolean hasRoot(Feature feature) {
        return feature == Feature.GATHER_V || feature == Feature.SCATTER_V || feature == Feature.REDUCE;
    }

    public static boolean reduces(Feature feature) {
        return scans(feature)
                || feature == Feature.ALL_REDUCE
                || feature == Feature.REDUCE_SCATTER
                || feature == Feature.REDUCE;
    }

    /** Returns the name that users know it by, as in {@code allGatherV}. */
    public static String method(Feature feature) {
        return WORD_START
                .matcher(feature.name().toLowerCase(Locale.ROOT))
                .replaceAll(match -> match.group(1).toUpperCase(Locale.ROOT));
    }
}
