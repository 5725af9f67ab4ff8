package io.github.nccl4j.profile;

import io.github.nccl4j.call.Call;
import io.github.nccl4j.call.CallKind;
import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.driver.Context;
import io.github.nccl4j.model.Config;
import io.github.nccl4j.model.Engine;
import io.github.nccl4j.model.Plan;
import io.github.nccl4j.spi.Profiler;
import io.github.nccl4j.stream.CudaQueue;
import java.util.EnumSet;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a profiled rank writes to. Recording never waits and allocates nothing. It is for the holder of the rank's call order,
 * except where a method says otherwise.
 *
 * <p>On a GPU put each launch between {@link #beforeLaunch} and {@link #afterLaunch}. On the host call {@link #queued},
 * {@link #started} and {@link #ended}. A composed operation is recorded as its messages.
 */
public final class Recorder {
    private static final int NO_SLOT = OperationLog.NO_SLOT;

    /** The operations whose larger buffer has a part for each rank. */
    private static final Set<CallKind> HAVE_PARTS = EnumSet.of(
            CallKind.REDUCE_SCATTER, CallKind.ALL_GATHER, CallKind.ALL_TO_ALL, CallKind.GATHER, CallKind.SCATTER);

    private final int ranks;
    private final LaunchTimer timer;
    private final OperationLog log;
    private final LaunchTracker tracker;
    private int timing = NO_SLOT;

    private Recorder(Member member, Profiler.Rank rank, LaunchTimer timer, List<Profiler> profilers) {
        this.ranks = member.size();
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

    /** Logs the calls of one launch, and returns its slot if it is recorded. */
    private int log(List<Call> batch, long now, boolean captured) {
        if (batch.getFirst().kind() == CallKind.COMPOSED) {
            return NO_SLOT;
        }
        for (int i = 0; i < batch.size(); i++) {
            OperationLog.LoggedCall entry = log.stage();
            if (entry != null) {
                describe(batch.get(i), entry);
            }
        }
        return log.seal(now, captured);
    }

    /** Sizes and bus factors are those of nccl-tests. */
    private void describe(Call call, OperationLog.LoggedCall entry) {
        CallKind kind = call.kind();
        boolean hasParts = HAVE_PARTS.contains(kind);
        double toOthers = (ranks - 1.0) / ranks;
        entry.operation = kind.method();
        entry.number = call.number();
        entry.type = call.type();
        entry.op = kind.reduces() ? call.op() : null;
        entry.peer = kind.hasRoot() || (!kind.isCollective() && kind != CallKind.WAIT_SIGNAL) ? call.root() : -1;
        entry.count = call.count();
        entry.bytes = hasParts ? call.bytes() * ranks : call.bytes();
        entry.busFactor = kind == CallKind.ALL_REDUCE ? 2 * toOthers : hasParts ? toOthers : 1;
    }

    /** Tells the first call where its kernel should write its stamps. The queue has begun the launch's piece of work. */
    public void beforeLaunch(List<Call> batch, CudaQueue queue) {
        long now = System.nanoTime();
        int slot = log(batch, now, queue.isCapturing());
        timing = queue.isCapturing() ? NO_SLOT : slot;
        batch.getFirst().setStamps(timing == NO_SLOT ? 0 : timer.before(timing, queue, now));
    }

    /** Left out if the launch threw, after which the rank has failed and records no more. */
    public void afterLaunch(CudaQueue queue) {
        if (timing != NO_SLOT) {
            timer.after(timing, queue);
        }
        log.publish();
    }

    /** Returns what {@link #started} and {@link #ended} take. */
    public int queued(List<Call> batch) {
        int slot = log(batch, System.nanoTime(), false);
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
