package io.github.nccl4j.benchmarks.peer;

import io.github.nccl4j.access.Internals;
import io.github.nccl4j.benchmarks.measure.CallLoop;
import io.github.nccl4j.benchmarks.measure.RankBuffers;
import io.github.nccl4j.benchmarks.measure.SubjectRanks;
import io.github.nccl4j.bindings.nccl.NcclH;
import io.github.nccl4j.cuda.Device;
import io.github.nccl4j.driver.Context;
import java.lang.foreign.MemorySegment;

/**
 * libnccl from C. It borrows the {@code ncclComm_t} and the streams of our libnccl engine, so the two differ only in who
 * calls, and ranks that share a GPU do not run out of hardware queues.
 */
public final class NcclFromC implements SubjectRanks {
    private static final CLibrary LIBRARY = new CLibrary("nccl_peer");

    private final Nccl4jRanks owner;
    private final Context context = Internals.context(Device.get(0));

    public NcclFromC(Nccl4jRanks owner) {
        this.owner = owner;
        LIBRARY.call("peer_load");
    }

    /** Starts the driver and creates the first GPU's context, and returns the nanoseconds that this took. */
    public static long createContext() {
        return LIBRARY.call("peer_create_context");
    }

    @Override
    public CallLoop prepare(int rank, RankBuffers.PreparedCall call, boolean graph) {
        NativeCall job = job(rank, call, "peer_repeat");
        if (graph) {
            job.inContext(LIBRARY.function("peer_capture"), 0);
        }
        return job;
    }

    /** Returns a loop that does not wait. */
    CallLoop enqueuing(RankBuffers.PreparedCall call) {
        return job(0, call, "peer_enqueue");
    }

    private NativeCall job(int rank, RankBuffers.PreparedCall call, String loop) {
        int type =
                switch (call.send().type()) {
                    case FLOAT16 -> NcclH.ncclFloat16();
                    case BFLOAT16 -> NcclH.ncclBfloat16();
                    case FLOAT32 -> NcclH.ncclFloat32();
                    default -> throw new IllegalArgumentException("the C peer takes float, half and bfloat16");
                };
        long address = LIBRARY.call(
                "peer_prepare",
                call.kind().code(),
                type,
                call.count(),
                call.send().address(),
                call.recv().address(),
                owner.comm(rank).nccl().address(),
                owner.rawStream(rank));
        return new NativeCall(context, address, LIBRARY.function(loop));
    }

    private record NativeCall(Context context, long address, MemorySegment loop) implements CallLoop {
        @Override
        public void repeat(int calls) {
            inContext(loop, calls);
        }

        @Override
        public void close() {
            inContext(LIBRARY.function("peer_release"), 0);
        }

        /** A C program has its context current all along. */
        void inContext(MemorySegment function, long argument) {
            try (var _ = context.enter()) {
                CLibrary.callQuickly(function, address, argument);
            }
        }
    }
}
