package io.github.nccl4j.libnccl;

import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.bindings.nccl.ncclWaitSignalDesc_t;
import io.github.nccl4j.call.Call;
import io.github.nccl4j.model.CallConfig;
import io.github.nccl4j.model.Configured;
import io.github.nccl4j.model.PutSignal;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.model.Signal;
import io.github.nccl4j.model.WaitSignal;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.WeakHashMap;

/** Passes one rank's calls to libnccl's functions. For the holder of the handle's lock, in the context. Takes no lock. */
final class NcclCalls {
    /** Before this, libnccl's kernel for one rank can leave the last elements of a pre-multiplied sum unwritten. */
    private static final int ONE_RANK_FIXED = 22_907;

    private final boolean single;
    private final Map<CallConfig, MemorySegment> configs = new WeakHashMap<>();

    /** libnccl copies the descriptors before it returns. */
    private MemorySegment[] waits = {};

    private MemorySegment waitTable = MemorySegment.NULL;

    /** Device memory that a barrier reduces. Set before the first. */
    MemorySegment barrierByte = MemorySegment.NULL;

    NcclCalls(int size) {
        this.single = size == 1;
    }

    /** Returns libnccl's result. */
    int issue(Call call, MemorySegment comm, MemorySegment stream) {
        MemorySegment send = call.sendPointer();
        MemorySegment recv = call.recvPointer();
        long count = call.count();
        int type = Nccl.typeCode(call.type());
        int op = opCode(call);
        int root = call.root();
        if (call.detail() instanceof Configured configured) {
            return issue(call, comm, stream, configs.computeIfAbsent(configured.config(), ConfigStructs::callConfig));
        }
        if (single && call.reduction() instanceof ReductionHandle && Nccl.version() < ONE_RANK_FIXED) {
            return scaleAlone(call, comm, stream);
        }
        return switch (call.kind()) {
            case ALL_REDUCE -> NcclH.ncclAllReduce(send, recv, count, type, op, comm, stream);
            case REDUCE_SCATTER -> NcclH.ncclReduceScatter(send, recv, count, type, op, comm, stream);
            case ALL_GATHER -> NcclH.ncclAllGather(send, recv, count, type, comm, stream);
            case BROADCAST -> NcclH.ncclBroadcast(send, recv, count, type, root, comm, stream);
            case REDUCE -> NcclH.ncclReduce(send, recv, count, type, op, root, comm, stream);
            case ALL_TO_ALL -> NcclH.ncclAlltoAll(send, recv, count, type, comm, stream);
            case GATHER -> NcclH.ncclGather(send, recv, count, type, root, comm, stream);
            case SCATTER -> NcclH.ncclScatter(send, recv, count, type, root, comm, stream);
            case BARRIER -> NcclH.ncclAllReduce(barrierByte, barrierByte, 1, type, op, comm, stream);
            case SEND -> NcclH.ncclSend(send, count, type, root, comm, stream);
            case RECV -> NcclH.ncclRecv(recv, count, type, root, comm, stream);
            case PUT_SIGNAL, SIGNAL, WAIT_SIGNAL -> issueOneSided(call, comm, stream);
            case COMPOSED -> throw new IllegalArgumentException("libnccl gets only the messages of " + call);
        };
    }

    private int issue(Call call, MemorySegment comm, MemorySegment stream, MemorySegment config) {
        MemorySegment send = call.sendPointer();
        MemorySegment recv = call.recvPointer();
        long count = call.count();
        int type = Nccl.typeCode(call.type());
        int op = opCode(call);
        int root = call.root();
        return switch (call.kind()) {
            case ALL_REDUCE -> NcclH.ncclAllReduceConfig(send, recv, count, type, op, comm, stream, config);
            case REDUCE_SCATTER -> NcclH.ncclReduceScatterConfig(send, recv, count, type, op, comm, stream, config);
            case ALL_GATHER -> NcclH.ncclAllGatherConfig(send, recv, count, type, comm, stream, config);
            case BROADCAST -> NcclH.ncclBroadcastConfig(send, recv, count, type, root, comm, stream, config);
            case REDUCE -> NcclH.ncclReduceConfig(send, recv, count, type, op, root, comm, stream, config);
            case ALL_TO_ALL -> NcclH.ncclAlltoAllConfig(send, recv, count, type, comm, stream, config);
            case GATHER -> NcclH.ncclGatherConfig(send, recv, count, type, root, comm, stream, config);
            case SCATTER -> NcclH.ncclScatterConfig(send, recv, count, type, root, comm, stream, config);
            default -> throw new IllegalArgumentException(call.kind() + " is not a collective");
        };
    }

    private int issueOneSided(Call call, MemorySegment comm, MemorySegment stream) {
        return switch (call.detail()) {
            case PutSignal put ->
                NcclH.ncclPutSignal(
                        call.sendPointer(),
                        call.count(),
                        Nccl.typeCode(call.type()),
                        call.root(),
                        ((WindowHandle) put.window()).pointer(),
                        put.offsetBytes(),
                        put.signal().index(),
                        put.signal().context(),
                        0,
                        comm,
                        stream);
            case Signal signal -> NcclH.ncclSignal(signal.peer(), signal.index(), signal.context(), 0, comm, stream);
            case WaitSignal wait -> NcclH.ncclWaitSignal(wait.signals().size(), describe(wait), comm, stream);
            case null, default -> throw new IllegalArgumentException(call.kind() + " is not one-sided");
        };
    }

    private MemorySegment describe(WaitSignal wait) {
        int count = wait.signals().size();
        if (waits.length < count) {
            waitTable = ncclWaitSignalDesc_t.allocateArray(count, Arena.ofAuto());
            waits = waitTable.elements(ncclWaitSignalDesc_t.layout()).toArray(MemorySegment[]::new);
        }
        for (int i = 0; i < count; i++) {
            WaitSignal.From from = wait.signals().get(i);
            ncclWaitSignalDesc_t.opCnt(waits[i], from.count());
            ncclWaitSignalDesc_t.peer(waits[i], from.peer());
            ncclWaitSignalDesc_t.sigIdx(waits[i], from.index());
            ncclWaitSignalDesc_t.ctx(waits[i], from.context());
        }
        return waitTable;
    }

    /** With one rank all reducing operations are the same. This one goes in two parts that the old kernel covers. */
    private int scaleAlone(Call call, MemorySegment comm, MemorySegment stream) {
        int type = Nccl.typeCode(call.type());
        long head = coveredCount(call.count(), call.type().bytes());
        int result =
                NcclH.ncclAllReduce(call.sendPointer(), call.recvPointer(), head, type, opCode(call), comm, stream);
        if (result != NcclH.ncclSuccess() || head == call.count()) {
            return result;
        }
        long offset = head * call.type().bytes();
        return NcclH.ncclAllReduce(
                MemorySegment.ofAddress(call.send().address() + offset),
                MemorySegment.ofAddress(call.recv().address() + offset),
                call.count() - head,
                type,
                opCode(call),
                comm,
                stream);
    }

    /**
     * Returns the largest count up to this one that the old kernel writes in full. It has a block for each 16 KiB, 32 at
     * most, and gives each the count over the blocks rounded down, then up to 16 bytes.
     */
    static long coveredCount(long count, int elementBytes) {
        for (long head = count; ; head--) {
            long blocks = Math.clamp(Math.ceilDiv(head * elementBytes, 16 << 10), 1, 32);
            if (head % blocks == 0 || head / blocks * elementBytes % 16 != 0) {
                return head;
            }
        }
    }

    @SuppressWarnings("EnumOrdinal") // NativeCodesTest holds the order to nccl.h
    private int opCode(Call call) {
        if (call.reduction() instanceof ReductionHandle custom) {
            return custom.code();
        }
        // The average of one rank is a copy, which spares it the kernel above.
        return single && call.op() == ReduceOp.AVG ? NcclH.ncclSum() : call.op().ordinal();
    }
}
