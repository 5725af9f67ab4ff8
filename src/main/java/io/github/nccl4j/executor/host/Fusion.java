package io.github.nccl4j.executor.host;

import io.github.nccl4j.algorithm.RingWork;
import io.github.nccl4j.call.Call;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Packs small AllReduces into one. Each one's segment s goes into segment s of the whole, so its elements are reduced in
 * the order in which they would be alone, and have the same bits.
 */
final class Fusion {
    static final int MOST_CALLS = 256;

    /** Beyond this, the two extra copies cost more than the hops that they save. */
    static final int MOST_BYTES = 8 << 10;

    private final int ranks;
    private MemorySegment scratch = MemorySegment.NULL;
    private long segmentBytes;

    Fusion(int ranks) {
        this.ranks = ranks;
    }

    /** Returns the memory to reduce in place. */
    MemorySegment pack(List<Call> calls) {
        segmentBytes = RingWork.toLine(calls.stream().mapToLong(this::share).sum());
        if (scratch.byteSize() < segmentBytes * ranks) {
            scratch = Arena.ofAuto().allocate(2 * segmentBytes * ranks, Long.BYTES);
        }
        // The gaps travel too, and must not carry earlier data.
        MemorySegment whole = scratch.asSlice(0, segmentBytes * ranks).fill((byte) 0);
        copy(calls, true);
        return whole;
    }

    void unpack(List<Call> calls) {
        copy(calls, false);
    }

    private long share(Call call) {
        return Math.min(RingWork.segmentOfAllReduce(call.bytes(), ranks), call.bytes());
    }

    private void copy(List<Call> calls, boolean packing) {
        long start = 0;
        for (Call call : calls) {
            long share = share(call);
            for (long at = 0, packed = start; at < call.bytes(); at += share, packed += segmentBytes) {
                long bytes = Math.min(share, call.bytes() - at);
                if (packing) {
                    MemorySegment.copy(call.sendSegment(), at, scratch, packed, bytes);
                } else {
                    MemorySegment.copy(scratch, packed, call.recvSegment(), at, bytes);
                }
            }
            start += share;
        }
    }
}
