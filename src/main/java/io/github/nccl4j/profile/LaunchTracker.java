package io.github.nccl4j.profile;

import io.github.nccl4j.control.failure.Member;
import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.profile.ProfilerThread.Feed;
import io.github.nccl4j.profile.ProfilerThread.ObserverCall;
import io.github.nccl4j.spi.Profiler;
import io.github.nccl4j.spi.Profiler.Call;
import io.github.nccl4j.spi.Profiler.Run;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.StateLock;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.text.Log;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Follows one rank's launches from its {@link OperationLog} to their end, and makes events of them. Any thread may call. */
final class LaunchTracker {
    /** A failed rank's work stops in less, if it ever does. */
    private static final long GIVE_UP_NANOS = 5_000_000_000L;

    /** A wait for a stream can return a moment before the end of its last launch shows. */
    private static final Duration LAST_END_LIMIT = Duration.ofMillis(20);

    private static final class TrackedLaunch {
        final long index;
        final Call[] calls;
        final long enqueued;
        long start = LaunchTimer.NOT_YET;
        long end;
        boolean startReported;

        TrackedLaunch(long index, Call[] calls, long enqueued) {
            this.index = index;
            this.calls = calls;
            this.enqueued = enqueued;
        }
    }

    private final Member member;
    private final OperationLog log;
    private final LaunchTimer timer;
    private final StepLog steps;

    /** Guards all below. */
    private final StateLock lock = new StateLock();

    private final List<Feed> feeds = new ArrayList<>();

    private final Deque<TrackedLaunch> running = new ArrayDeque<>();
    private long read;
    private long lastLook;
    private long lastEnd = Long.MIN_VALUE;
    private @Nullable CommunicationException failure;
    private boolean timerBroke;
    private boolean closing;
    private boolean finished;
    private boolean timerClosed;

    /** What a look threw. The feeds are then closed, however many looks that takes on a full heap. */
    private @Nullable Throwable broken;

    // Of the look that is under way.
    private List<ObserverCall> events = new ArrayList<>();
    private long records;
    private long lost;

    LaunchTracker(Member member, OperationLog log, LaunchTimer timer) {
        this.member = member;
        this.log = log;
        this.timer = timer;

        this.steps = StepLog.of(member);
        steps.setOn(true);
    }

    void subscribe(Profiler profiler, Profiler.Rank rank) {
        lock.run(() -> feeds.add(ProfilerThread.subscribe(profiler, rank)));
    }

    /** Passes on what has happened since the last look, and returns whether there will never be more. */
    boolean look() {
        return lock.get(this::advance);
    }

    private boolean advance() {
        try {
            if (!finished && broken == null) {
                collect();
            }
            if (broken != null || (closing && (running.isEmpty() || member.failedLongerThan(GIVE_UP_NANOS)))) {
                finish();
            }
            if (finished && closing && !timerClosed) {
                timerClosed = true;
                timer.close();
            }
        } catch (RuntimeException | Error e) {
            broken = e;
        }
        return timerClosed;
    }

    void close() {
        lock.run(() -> closing = true);
        try {
            Waits.until(this::look, "the last launch's end", LAST_END_LIMIT, Backoff.PARK);
            ProfilerThread.awaitClosed(feeds);
        } catch (WaitException stillRunning) {
            // The collector sees to the rest.
        }
    }

    /** Ends the feeds of a rank that may still be recording. */
    void abandon() {
        lock.run(() -> {
            advance();
            finish();
        });
    }

    private void finish() {
        if (!finished) {
            steps.setOn(false);
            dropRunning();
            send();
            feeds.forEach(Feed::close);
            finished = true;
            if (broken != null) {
                Log.warning("a rank is no longer profiled", broken);
            }
        }
    }

    private void collect() {
        long now = System.nanoTime();
        long readBefore = read;
        for (long published = log.published(); read < published; ) {
            TrackedLaunch launch = new TrackedLaunch(read, log.read(read), log.enqueued(read));
            read += launch.calls.length;
            for (Call call : launch.calls) {
                events.add(observer -> observer.enqueued(call));
            }
            if (launch.calls[0].captured()) {
                records += launch.calls.length;
            } else {
                running.add(launch);
            }
        }
        List<TrackedLaunch> ended = time(readBefore);
        log.free(running.isEmpty() ? read : running.getFirst().index);
        lastLook = now;

        // After the ends were seen, so that a launch which a failure ended is never taken for a whole one.
        CommunicationException news = failure == null ? findFailure(!ended.isEmpty()) : null;
        failure = failure == null ? news : failure;
        ended.forEach(this::report);
        if (!running.isEmpty()) {
            reportStart(running.getFirst());
        }
        StepLog.Taken taken = steps.take();
        taken.steps().forEach(step -> events.add(observer -> observer.proxyStep(step)));
        records += taken.steps().size();
        lost += taken.lost() + log.takeLost();
        send();
        if (news != null) {
            feeds.forEach(feed -> feed.fail(news));
        }
    }

    /** Returns the launches that have ended. Those below {@code readBefore} had not at the last look. */
    private List<TrackedLaunch> time(long readBefore) {
        List<TrackedLaunch> ended = new ArrayList<>();
        try {
            while (!timerBroke && !running.isEmpty() && hasEnded(running.getFirst(), readBefore)) {
                ended.add(running.removeFirst());
            }
        } catch (RuntimeException e) {
            timerBroke = true;
            Log.warning("rank " + member.rank() + " can no longer time its operations for the profilers", e);
        }
        if (timerBroke) {
            dropRunning();
        }
        return ended;
    }

    private boolean hasEnded(TrackedLaunch launch, long readBefore) {
        int slot = log.slot(launch.index);
        long notBefore = launch.index < readBefore ? Math.max(lastLook, launch.enqueued) : launch.enqueued;
        if (launch.start == LaunchTimer.NOT_YET) {
            long start = timer.start(slot, launch.enqueued, notBefore);
            if (start == LaunchTimer.NOT_YET) {
                return false;
            }
            // A rank's launches never overlap, though the estimate of a device's clock may move between two.
            launch.start = Math.max(start, lastEnd);
        }
        long duration = timer.duration(slot, notBefore);
        if (duration == LaunchTimer.NOT_YET) {
            return false;
        }
        launch.end = launch.start + duration;
        lastEnd = launch.end;
        return true;
    }

    private @Nullable CommunicationException findFailure(boolean askEngine) {
        try {
            if (askEngine) {
                member.check();
            } else {
                member.checkLatch();
            }
            return null;
        } catch (CommunicationException found) {
            return found;
        }
    }

    private void report(TrackedLaunch launch) {
        reportStart(launch);
        long lastWhole = failure == null ? 0 : member.lastCompleted();
        for (Call call : launch.calls) {
            boolean completed = failure == null || (call.number() > 0 && call.number() <= lastWhole);
            Run run = new Run(call, WallClock.nanos(launch.start), WallClock.nanos(launch.end), completed);
            events.add(observer -> observer.ended(run));
        }
        records += launch.calls.length;
    }

    private void reportStart(TrackedLaunch launch) {
        if (launch.start != LaunchTimer.NOT_YET && !launch.startReported) {
            launch.startReported = true;
            long start = WallClock.nanos(launch.start);
            for (Call call : launch.calls) {
                events.add(observer -> observer.started(call, start));
            }
        }
    }

    private void dropRunning() {
        running.forEach(launch -> lost += launch.calls.length);
        running.clear();
    }

    private void send() {
        if (!events.isEmpty() || lost > 0) {
            for (Feed feed : feeds) {
                feed.offer(events, records, lost);
            }
            events = new ArrayList<>();
            records = 0;
            lost = 0;
        }
    }
}
