package io.github.nccl4j.algorithm;

/**
 * A cursor over the steps that one rank takes on one channel. {@code planner.cuh} is its twin on the GPU.
 *
 * <p>For AllReduce, each chunk goes through five kinds of step: send; receive, reduce, send; receive, reduce, keep, send;
 * receive, keep, send; and receive, keep. ReduceScatter ends at the third, and AllGather starts there.
 */
public final class RingSchedule {
    private final RingWork work;
    private final int[] order;
    private final int position;
    private long chunk;
    private long offset;
    private int phase;
    private int endPhase;
    private int segment;

    public RingSchedule(RingWork work, Ring ring, int rank) {
        this.work = work;
        this.order = ring.toArray();
        this.position = ring.positionOf(rank);
    }

    /** Goes to the channel's first step. Every channel of the work has one: an empty one still carries the header. */
    public void start(int channel) {
        chunk = channel * chunkBytes();
        endPhase = work.lastPhase();
        enter(work.firstPhase());
    }

    /** Goes to the next step, and returns whether there is one. */
    public boolean advance() {
        offset += work.sliceBytes();
        if (offset < Math.min(chunk + chunkBytes(), work.segmentBytes())) {
            return true;
        }
        if (phase < endPhase) {
            enter(phase + 1);
            return true;
        }
        chunk += work.channels() * chunkBytes();
        // The first chunk has taken the header round. Empty segments need not go again.
        endPhase = work.onlyPhase() < 0 ? endPhase : work.onlyPhase();
        enter(work.onlyPhase() < 0 ? work.firstPhase() : work.onlyPhase());
        return chunk < work.segmentBytes();
    }

    /** A segment starts one place after its owner, so it is complete when it gets there. */
    private void enter(int next) {
        phase = next;
        offset = chunk;
        segment = order[Math.floorMod(position - 1 - phase, order.length)];
    }

    private long chunkBytes() {
        return (long) work.sliceBytes() * work.slicesPerChunk();
    }

    public int bytes() {
        if (work.onlyPhase() >= 0 && phase != work.onlyPhase()) {
            return 0;
        }
        long start = segment * work.segmentBytes();
        long end = Math.min(start + work.segmentBytes(), work.totalBytes());
        return Math.clamp(end - start - offset, 0, work.sliceBytes());
    }

    public boolean receives() {
        return phase > work.firstPhase();
    }

    public boolean sends() {
        return phase < work.lastPhase();
    }

    public boolean readsInput() {
        return phase <= order.length - 1;
    }

    public boolean writesOutput() {
        return phase >= order.length - 1;
    }

    public long inputOffset() {
        return segment * work.inputStride() + offset;
    }

    public long outputOffset() {
        return segment * work.outputStride() + offset;
    }
}
