package io.github.nccl4j.libnccl;

import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.error.UnavailableException;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Configured;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.PutSignal;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Signal;
import io.github.nccl4j.model.WaitSignal;
import io.github.nccl4j.text.Text;

/** Refuses calls that the loaded libnccl or this communicator cannot do, which libnccl would answer with a failure. */
public final class NcclPreconditions {
    private static final int FP8_SINCE = 22_400;
    private static final int FP8_ARCHITECTURE = 90;
    private static final int LAZY_RMA_SEEN_IN = 23_200;
    public static final int CALL_CONFIG_SINCE = 23_100;

    private final NcclComm comm;
    private final int architecture;
    private final int contexts;
    private final int signals;
    private final boolean signalsNeedWindow;
    private boolean takesCallConfig;

    NcclPreconditions(NcclComm comm, Config config) {
        this.comm = comm;
        this.architecture = comm.context().architecture();
        this.contexts = limit(config, "numRmaCtx", "NCCL_NUM_RMA_CTX");
        this.signals = limit(config, "numRmaSig", "NCCL_NUM_RMA_SIG");
        this.signalsNeedWindow = Nccl.version() >= LAZY_RMA_SEEN_IN
                && comm.handle.owned
                && System.getenv("NCCL_RMA_EAGER_INIT") == null
                && !Boolean.TRUE.equals(config.ncclFields().get("rmaEagerInit"));
    }

    /** Where somebody else may have set it, libnccl is the judge. */
    private int limit(Config config, String field, String variable) {
        if (System.getenv(variable) != null || !comm.handle.owned) {
            return Integer.MAX_VALUE;
        }
        return config.ncclFields().get(field) instanceof Integer set ? set : 1;
    }

    /** Throws unless the loaded library has the operation and the type. */
    static void checkVersion(CallKind kind, DataType type) {
        Nccl.requireVersion(kind.method(), since(kind));
        Nccl.requireVersion(type.name(), since(type));
    }

    /** Returns the first version that has the operation. */
    public static int since(CallKind kind) {
        return switch (kind) {
            case ALL_TO_ALL, GATHER, SCATTER -> 22_800;
            case PUT_SIGNAL, SIGNAL, WAIT_SIGNAL -> 22_900;
            default -> Nccl.OLDEST_VERSION;
        };
    }

    public static int since(DataType type) {
        return isFp8(type) ? FP8_SINCE : Nccl.OLDEST_VERSION;
    }

    /** Returns whether libnccl has arithmetic for the type on such a GPU. */
    public static boolean reduces(DataType type, int architecture) {
        return !isFp8(type) || architecture >= FP8_ARCHITECTURE;
    }

    private static boolean isFp8(DataType type) {
        return type == DataType.FLOAT8_E4M3 || type == DataType.FLOAT8_E5M2;
    }

    void check(Call call) {
        checkVersion(call.kind(), call.type());
        comm.requireAwake(call.method());
        comm.requireUnfinished(call.method());
        if (call.kind().reduces() && !reduces(call.type(), architecture)) {
            throw new UnavailableException(about(
                    call,
                    "reducing " + call.type() + " needs compute capability 9.0;" + " use FLOAT16 or a newer GPU"));
        }
        if (!(call.reduction() instanceof ReduceOp) && call.kind() != CallKind.COMPOSED) {
            checkCustom(call);
        }
        switch (call.detail()) {
            case Configured _
            when !takesCallConfig -> {
                Nccl.require("ncclAllReduceConfig", CALL_CONFIG_SINCE);
                takesCallConfig = true;
            }
            case PutSignal put -> checkPut(call, put);
            case Signal signal -> checkSignal(call, signal.index(), signal.context());
            case WaitSignal wait -> {
                for (int i = 0; i < wait.signals().size(); i++) {
                    WaitSignal.From from = wait.signals().get(i);
                    checkSignal(call, from.index(), from.context());
                }
            }
            case null, default -> {}
        }
    }

    private void checkCustom(Call call) {
        if (!(call.reduction() instanceof ReductionHandle custom)
                || !custom.owned().comm().equals(comm)) {
            throw refusal(
                    call, "the reduction is not one of this communicator's; make one with it, or pass a ReduceOp");
        }
        custom.owned().requireOpen();
        if (custom.type() != call.type()) {
            throw refusal(call, "the reduction is for " + custom.type() + " but the buffers hold " + call.type());
        }
    }

    private void checkPut(Call call, PutSignal put) {
        if (!(put.window() instanceof WindowHandle window)
                || !window.owned().comm().equals(comm)) {
            throw refusal(call, "the window is not one of this communicator's; register one with it");
        }
        window.owned().requireOpen();
        long bytes = call.send().bytes();
        if (put.offsetBytes() < 0 || put.offsetBytes() > window.bytes() - bytes) {
            throw refusal(
                    call,
                    Text.number(bytes) + " bytes at offset " + Text.number(put.offsetBytes())
                            + " do not lie within the window of " + Text.number(window.bytes()));
        }
        checkSignal(call, put.signal().index(), put.signal().context());
    }

    private void checkSignal(Call call, int index, int context) {
        if (signalsNeedWindow && !comm.hadWindow()) {
            throw refusal(
                    call,
                    "this libnccl has no signals until a window has been registered; register one, or set Config's rmaEagerInit");
        }
        if (index >= signals || context >= contexts) {
            throw refusal(
                    call,
                    "the communicator has no signal index " + index + " in context " + context
                            + "; raise Config's rmaSignals or rmaContexts");
        }
    }

    private IllegalArgumentException refusal(Call call, String problem) {
        return new IllegalArgumentException(about(call, problem));
    }

    private String about(Call call, String problem) {
        return call.kind().method() + " on rank " + comm.rank() + ": " + problem;
    }
}
