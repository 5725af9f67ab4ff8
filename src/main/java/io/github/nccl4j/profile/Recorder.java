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
 * What a profiled rank writes to. Recording never waits and allocates nothing. It is for the holder of the rank's lane,
 * except where a method says otherwise.
 *
 * <p>{@link #stage} each operation of a launch. Then on a GPU put the launch between {@link #beforeLaunch} and {@link
 * #afterLaunch}, and on the host call {@link #queued}, {@link #started} and {@link #ended}.
 */
public final class Recorder {
    private final Timer timer;
    private final OperationLog journal;
    private final LaunchTracker follower;
    private int timing = OperationLog.NO_SLOT;

    private Recorder(Member member, Profiler.Rank rank, Timer timer, List<Profiler> profilers) {
        this.timer = timer;
        this.journal = new OperationLog(timer.slots());
        this.follower = new LaunchTracker(
                member,
                journal,
                timer,
                profilers.stream()
                        .map(each -> ProfilerThread.subscribe(each, rank))
                        .toList());
        Collector.add(follower);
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
        Timer timer = device == null
                ? new HostTimer()
                : plan.engine() == Engine.RING ? new StampTimer(device) : new EventTimer(device);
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
        journal.stage(operation, number, type, op, peer, count, bytes, busFactor);
    }

    /** Returns where the kernel should write its stamps, or 0. The queue has begun the launch's piece of work. */
    public long beforeLaunch(CudaQueue queue) {
        long now = System.nanoTime();
        boolean captured = queue.isCapturing();
        int slot = journal.seal(now, captured);
        timing = captured ? OperationLog.NO_SLOT : slot;
        return timing == OperationLog.NO_SLOT ? 0 : ((Timer.OnDevice) timer).before(timing, queue, now);
    }

    /** Left out if the launch threw, after which the rank has failed and records no more. */
    public void afterLaunch(CudaQueue queue) {
        if (timing != OperationLog.NO_SLOT) {
            ((Timer.OnDevice) timer).after(timing, queue);
        }
        journal.publish();
    }

    /** Returns what {@link #started} and {@link #ended} take. */
    public int queued() {
        int slot = journal.seal(System.nanoTime(), false);
        journal.publish();
        return slot;
    }

    /** For the thread that does the work. */
    public void started(int slot) {
        if (slot != OperationLog.NO_SLOT) {
            ((HostTimer) timer).started(slot);
        }
    }

    /** For the thread that did the work. */
    public void ended(int slot) {
        if (slot != OperationLog.NO_SLOT) {
            ((HostTimer) timer).ended(slot);
        }
    }

    /**
     * No launch follows. If all have ended, this gives the profilers a moment to hear the rest, so that their files are
     * whole. Otherwise they hear it later. Any thread may call.
     */
    public void close() {
        follower.close();
    }
}
