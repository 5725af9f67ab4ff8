package io.github.nccl4j.setup;

import io.github.nccl4j.algorithm.RingLimits;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.call.Features;
import io.github.nccl4j.dispatch.RankContext;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.libnccl.Nccl;
import io.github.nccl4j.libnccl.NcclPreconditions;
import io.github.nccl4j.libnccl.ReductionHandle;
import io.github.nccl4j.model.BooleanOp;
import io.github.nccl4j.model.Capabilities;
import io.github.nccl4j.model.Capability;
import io.github.nccl4j.model.Capability.Support;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.Feature;
import io.github.nccl4j.model.Mode;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Reduction;
import java.util.Objects;
import java.util.Optional;

/**
 * Works out a communicator's capabilities from four facts, so it needs no GPU.
 *
 * @param architecture the GPU's, as in {@code sm_90}, or {@link #HOST}
 * @param version libnccl's, which means nothing on the ring engine
 */
public record EngineCapabilities(Engine engine, Mode mode, int architecture, int version) implements Capabilities {
    /** Java has all the arithmetic that our kernels have on any GPU. */
    static final int HOST = Integer.MAX_VALUE;

    private static final int BFLOAT16_ARCHITECTURE = 80;

    public static EngineCapabilities of(RankContext rank) {
        Engine engine = rank.plan().engine();
        Context gpu = rank.backend().gpu();
        return new EngineCapabilities(
                engine,
                rank.config().mode().orElse(Mode.NATIVE),
                gpu == null ? HOST : gpu.architecture(),
                engine == Engine.NCCL ? Nccl.version() : 0);
    }

    @Override
    public Capability of(Feature feature, DataType type, Reduction op) {
        Objects.requireNonNull(type, "type");
        Objects.requireNonNull(op, "op");
        return switch (feature) {
            case TAGS -> never("no mode or engine has tags; messages between two ranks pair up in their order");
            case PROBE -> never("no mode or engine has probe; send the count first, in a message of its own");
            case GATHER_V, SCATTER_V, ALL_GATHER_V, ALL_TO_ALL_V -> composed(Features.method(feature), type);
            case SCAN, EXCLUSIVE_SCAN -> folded(feature, type, op);
            case ALL_REDUCE, REDUCE_SCATTER, REDUCE ->
                op instanceof BooleanOp ? folded(feature, type, op) : direct(feature, type, op);
            case BARRIER, SIGNAL, WAIT_SIGNAL, CONFIGURED -> direct(feature, DataType.INT8, ReduceOp.SUM);
            case ALL_GATHER, BROADCAST, ALL_TO_ALL, GATHER, SCATTER, SEND, RECV, PUT_SIGNAL ->
                direct(feature, type, ReduceOp.SUM);
        };
    }

    private Capability folded(Feature feature, DataType type, Reduction op) {
        if (op instanceof BooleanOp && type.isFloatingPoint()) {
            return never("no mode or engine has " + op + " of " + type + "; use an integer type");
        }
        if (op == ReduceOp.AVG || !(op instanceof ReduceOp || op instanceof BooleanOp)) {
            return never("no mode or engine scans with AVG or a custom reduction; scan with SUM, and scale the result");
        }
        if (!RingLimits.TYPES.contains(type)) {
            return never("no mode or engine scans " + type + "; use FLOAT16");
        }
        if (lacksBfloat16(type)) {
            return never("scanning BFLOAT16 needs compute capability 8.0; use FLOAT16 or a newer GPU");
        }
        return composed(op instanceof BooleanOp ? op.toString() : Features.method(feature), type);
    }

    /** Every composed operation is made of messages of its type. */
    private Capability composed(String what, DataType type) {
        Capability messages = direct(Feature.SEND, type, ReduceOp.SUM);
        if (mode == Mode.HYBRID) {
            return messages.isSupported() ? supported(Support.COMPOSED) : messages;
        }
        return new Capability(
                Support.UNSUPPORTED,
                "the native mode lacks " + what + "; the hybrid mode composes it: give every rank"
                        + " Config.builder().mode(Mode.HYBRID)"
                        + (messages.isSupported() ? "" : ". Also, " + messages.reason()),
                Optional.of(Mode.HYBRID),
                messages.neededEngine());
    }

    private Capability direct(Feature feature, DataType type, Reduction op) {
        boolean configured = feature == Feature.CONFIGURED;
        CallKind kind = configured ? CallKind.ALL_REDUCE : CallKind.valueOf(feature.name());
        return engine == Engine.RING ? onRing(kind, type, op, configured) : onLibnccl(kind, type, op, configured);
    }

    private Capability onRing(CallKind kind, DataType type, Reduction op, boolean configured) {
        String lacking = RingLimits.lacking(kind, type, op, configured);
        if (lacking != null) {
            return elsewhere(Engine.NCCL, RingLimits.reason(lacking));
        }
        return kind.reduces() && lacksBfloat16(type)
                ? elsewhere(Engine.NCCL, RingLimits.reason("arithmetic on BFLOAT16 below compute capability 8.0"))
                : supported(Support.NATIVE);
    }

    private Capability onLibnccl(CallKind kind, DataType type, Reduction op, boolean configured) {
        int since = Math.max(
                configured ? NcclPreconditions.CALL_CONFIG_SINCE : NcclPreconditions.since(kind),
                NcclPreconditions.since(type));
        if (version < since) {
            String reason = "it needs NCCL " + Nccl.versionText(since) + " or newer, but libnccl is "
                    + Nccl.versionText(version) + "; install a newer one";
            return onRing(kind, type, op, configured).isSupported()
                    ? elsewhere(Engine.RING, reason + ", or use Config.builder().engine(Engine.RING)")
                    : never(reason);
        }
        if (kind.reduces() && !NcclPreconditions.reduces(type, architecture)) {
            return never("reducing " + type + " needs compute capability 9.0; use FLOAT16 or a newer GPU");
        }
        return op instanceof ReduceOp || (op instanceof ReductionHandle custom && custom.type() == type)
                ? supported(Support.NATIVE)
                : never("the reduction was not made for " + type + "; make one with resources()");
    }

    private boolean lacksBfloat16(DataType type) {
        return type == DataType.BFLOAT16 && architecture < BFLOAT16_ARCHITECTURE;
    }

    private static Capability supported(Support support) {
        return new Capability(support, "", Optional.empty(), Optional.empty());
    }

    private static Capability elsewhere(Engine other, String reason) {
        return new Capability(Support.UNSUPPORTED, reason, Optional.empty(), Optional.of(other));
    }

    /** No other mode or engine would help. */
    private static Capability never(String reason) {
        return new Capability(Support.UNSUPPORTED, reason, Optional.empty(), Optional.empty());
    }
}
