package io.github.nccl4j.engine.ring.device;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.nccl4j.bindings.abi.AbiH;
import io.github.nccl4j.bindings.abi.Nccl4jLaunch;
import io.github.nccl4j.bindings.abi.Nccl4jWork;
import io.github.nccl4j.engine.Call;
import io.github.nccl4j.engine.ring.Floats;
import io.github.nccl4j.engine.ring.Headers;
import io.github.nccl4j.engine.ring.Work;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.stream.CudaQueue;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** One rank's {@code Nccl4jLaunch}, filled again for each call. The driver copies it during the launch. */
final class LaunchArguments {
    // cuda.h defines these three as casts.
    private static final long PARAM_END = 0;
    private static final long PARAM_BUFFER_POINTER = 1;
    private static final long PARAM_BUFFER_SIZE = 2;

    private final MemorySegment launch;
    private final MemorySegment item;
    private final MemorySegment extra;

    LaunchArguments(RankState state, int position, long status, long timeoutNanos) {
        Arena arena = Arena.ofAuto();
        launch = Nccl4jLaunch.allocate(arena);
        Nccl4jLaunch.status(launch, status);
        Nccl4jLaunch.faultClaim(launch, state.faultClaim());
        Nccl4jLaunch.endedBlocks(launch, state.endedBlocks());
        Nccl4jLaunch.ring(launch, state.ringOrder());
        Nccl4jLaunch.timeoutNanos(launch, timeoutNanos);
        Nccl4jLaunch.ranks(launch, state.ranks());
        Nccl4jLaunch.position(launch, position);
        Nccl4jLaunch.workCount(launch, 1);
        item = Nccl4jLaunch.work(launch, 0);
        Nccl4jWork.send(item, state.sendTable());
        Nccl4jWork.recv(item, state.recvTable());

        // Passing a buffer and its size, not a list of parameters, lets the launch leave out the unused items.
        MemorySegment size = arena.allocateFrom(JAVA_LONG, Nccl4jLaunch.work$offset() + Nccl4jWork.sizeof());
        extra = arena.allocateFrom(
                JAVA_LONG, PARAM_BUFFER_POINTER, launch.address(), PARAM_BUFFER_SIZE, size.address(), PARAM_END);
    }

    /** Returns the {@code extra} argument of {@code cuLaunchKernel}. */
    MemorySegment fill(Call call, Work work, CudaQueue queue) {
        Nccl4jLaunch.endWord(launch, queue.endWord());
        Nccl4jLaunch.endTicket(launch, queue.nextTicket());
        Headers.write(item, Nccl4jWork.header$offset(), call);
        Nccl4jWork.input(item, call.send().address());
        Nccl4jWork.output(item, call.recv().address());
        Nccl4jWork.inputStride(item, work.inputStride());
        Nccl4jWork.outputStride(item, work.outputStride());
        Nccl4jWork.segmentBytes(item, work.segmentBytes());
        Nccl4jWork.totalBytes(item, work.totalBytes());
        Nccl4jWork.scale(item, call.op() == ReduceOp.AVG ? Floats.reciprocalBits(call.type(), work.ranks()) : 0);
        Nccl4jWork.firstPhase(item, work.firstPhase());
        Nccl4jWork.lastPhase(item, work.lastPhase());
        Nccl4jWork.channels(item, work.channels());
        Nccl4jWork.sliceBytes(item, work.sliceBytes());
        Nccl4jWork.slicesPerChunk(item, work.slicesPerChunk());
        Nccl4jWork.lowLatency(item, work.isLowLatency() ? 1 : 0);
        Nccl4jWork.type(item, code(call.type()));
        Nccl4jWork.op(item, call.kind().reduces() ? code(call.op()) : AbiH.NCCL4J_COPY());
        return extra;
    }

    private static int code(DataType type) {
        return switch (type) {
            case INT8 -> AbiH.NCCL4J_INT8();
            case UINT8 -> AbiH.NCCL4J_UINT8();
            case INT32 -> AbiH.NCCL4J_INT32();
            case UINT32 -> AbiH.NCCL4J_UINT32();
            case INT64 -> AbiH.NCCL4J_INT64();
            case UINT64 -> AbiH.NCCL4J_UINT64();
            case FLOAT16 -> AbiH.NCCL4J_FLOAT16();
            case FLOAT32 -> AbiH.NCCL4J_FLOAT32();
            case FLOAT64 -> AbiH.NCCL4J_FLOAT64();
            case BFLOAT16 -> AbiH.NCCL4J_BFLOAT16();
            case FLOAT8_E4M3, FLOAT8_E5M2 -> throw new IllegalArgumentException("no kernel for " + type);
        };
    }

    private static int code(ReduceOp op) {
        return switch (op) {
            case SUM -> AbiH.NCCL4J_SUM();
            case PROD -> AbiH.NCCL4J_PROD();
            case MAX -> AbiH.NCCL4J_MAX();
            case MIN -> AbiH.NCCL4J_MIN();
            case AVG -> AbiH.NCCL4J_AVG();
        };
    }
}
