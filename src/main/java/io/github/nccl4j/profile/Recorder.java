package io.github.nccl4j.profile;

import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.DataType;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.model.ReduceOp;
import io.github.nccl4j.spi.Profiler;
import io.github.nccl4j.stream.CudaQueue;
import java.util.List;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * What a profiled rank writes to. Recording never waits and allocates nothing. It is for the holder of the rank's call order,
 * except where a method says otherwise.
 *
 * <p>{@link #stage} each operation of a launch. Then on a GPU put the launch between {@link #beforeLaunch} and {@link
 * #afterLaunch}, and on the host call {@link #queued}, {@link #started} and {@link #ended}.
 */
public final class Recorder {
    /** For a launch that is not timed. */
    public static final int NO_SLOT = OperationLog.NO_SLOT;

    private final LaunchTimer timer;
    private final OperationLog log;
    private final LaunchTracker tracker;
    private int timing = NO_SLOT;

    private Recorder(Member member, Profiler.Rank rank, LaunchTimer timer, List<Profiler> profilers) {
        this.timer = timer;
        this.log = new OperationLog(timer.slots());
        this.tracker = new LaunchTracker(member, log, timer);
        try {
            profilers.forEach(each -> tracker.subscribe(each, rank));
            Collector.add(tracker);
        } catch (RuntimeException | Error noThread) {
            tracker.close();
            throw noThread;
        }
    }

    /** Returns null if the configuration asks for no profiler, and throws if it asks for one that cannot run. */
    public static @Nullable Recorder open(Member member, Plan plan, @Nullable Context device, Config config) {
        if (config.profilers().isEmpty() && config.plugins(Profiler.class).isEmpty()) {
            return null;
        }
        List<Profiler> profilers = Profilers.of(config);
        Profiler.Rank rank = new Profiler.Rank(
                member.communicator(),
                member.rank(),
                member.size(),
                device == null ? OptionalInt.empty() : OptionalInt.of(device.ordinal()),
                plan,
                config.profileDirectory());
        LaunchTimer timer =
                device == null || plan.engine() == Engine.RING ? new StampTimer(device) : new EventTimer(device);
        return new Recorder(member, rank, timer, profilers);
    }

    /**
     * Adds an operation to the next launch. {@link Profiler.Call} explains the arguments.
     *
     * @param peer negative if there is none
     */
    public void stage(
            String operation,
            long number,
            DataType type,
            @Nullable ReduceOp op,
            int peer,
            long count,
            long bytes,
            double busFactor) {
        OperationLog.LoggedCall entry = log.stage();
        if (entry != null) {
            entry.operation = operation;
            entry.number = number;
            entry.type = type;
            entry.op = op;
            entry.peer = peer;
            entry.count = count;
            entry.bytes = bytes;
            entry.busFactor = busFactor;
        }
    }

    /** Returns where the kernel should write its stamps, or 0. The queue has begun the launch's piece of work. */
    public long beforeLaunch(CudaQueue queue) {
        long now = System.nanoTime();
        boolean captured = queue.isCapturing();
        int slot = log.seal(now, captured);
        timing = captured ? NO_SLOT : slot;
        return timing == NO_SLOT ? 0 : timer.before(timing, queue, now);
    }

    /** Left out if the launch threw, after which the rank has failed and records no more. */
    public void afterLaunch(CudaQueue queue) {
        if (timing != NO_SLOT) {
            timer.after(timing, queue);
        }
        log.publish();
    }

    /** Returns what {@link #started} and {@link #ended} take. */
    public int queued() {
        int slot = log.seal(System.nanoTime(), false);
        log.publish();
        return slot;
    }

    /** For the thread that does the work. */
    public void started(int slot) {
        if (slot != NO_SLOT) {
            ((StampTimer) timer).stamp(slot, StampTimer.START);
        }
    }

    /** For the thread that did the work. */
    public void ended(int slot) {
        if (slot != NO_SLOT) {
            ((StampTimer) timer).stamp(slot, StampTimer.END);
        }
    }

    /**
     * No launch follows. If all have ended, this gives the profilers a moment to hear the rest, so that their files are
     * whole. Otherwise they hear it later. Any thread may call.
     */
    public void close() {
        tracker.close();
    }
}
