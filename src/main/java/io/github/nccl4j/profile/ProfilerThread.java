package io.github.nccl4j.profile;

import io.github.nccl4j.error.CommunicationException;
import io.github.nccl4j.error.WaitException;
import io.github.nccl4j.spi.Profiler;
import io.github.nccl4j.spi.Profiler.Observer;
import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Threads;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.text.Log;
import io.github.nccl4j.text.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The thread that runs one profiler's code, so that a slow or broken one harms neither a rank nor another profiler. */
final class ProfilerThread {
    /** An operation makes three. So many hold about 15 MB. */
    static final int MAX_WAITING_EVENTS = 1 << 17;

    private static final long FLUSH_NANOS = 1_000_000_000;
    private static final Duration CLOSE_LIMIT = Duration.ofSeconds(2);

    /** Guarded by the class. A thread leaves when it has closed its last feed. */
    private static final IdentityHashMap<Profiler, ProfilerThread> RUNNING = new IdentityHashMap<>();

    /** One call of an observer. */
    interface ObserverCall {
        void tell(Observer observer) throws IOException;
    }

    private final Profiler profiler;
    private final String name;
    private final BlockingQueue<Runnable> tasks = new LinkedBlockingQueue<>();
    private final Set<Feed> feeds = new CopyOnWriteArraySet<>();
    private final AtomicLong waitingEvents = new AtomicLong();
    private final AtomicBoolean reportedLoss = new AtomicBoolean();

    /** Set when a close has given up on it, and until it has caught up, so that many ranks do not each wait. */
    private volatile boolean stuck;

    private ProfilerThread(Profiler profiler) {
        this.profiler = profiler;
        this.name = profiler instanceof Profilers.BuiltIn ours
                ? ours.name()
                : profiler.getClass().getName();
    }

    /** Throws if the profiler has no thread yet, and none can be started. */
    static synchronized Feed subscribe(Profiler profiler, Profiler.Rank rank) {
        ProfilerThread thread = RUNNING.get(profiler);
        if (thread == null) {
            thread = new ProfilerThread(profiler);
            Threads.start("profiler", thread::run, thread::onFailure);
            RUNNING.put(profiler, thread);
        }
        Feed feed = thread.new Feed(rank);
        thread.feeds.add(feed);
        thread.tasks.add(feed::open);
        return feed;
    }

    /** Gives the profilers a moment to work off these feeds, which have been closed. */
    static void awaitClosed(List<Feed> closed) {
        try {
            Waits.until(() -> closed.stream().noneMatch(Feed::isWorthWaiting), "profilers", CLOSE_LIMIT, Backoff.PARK);
        } catch (WaitException e) {
            if (!Thread.currentThread().isInterrupted()) {
                closed.stream().filter(Feed::isWorthWaiting).forEach(Feed::giveUp);
            }
        }
    }

    static void awaitAll() {
        List<Feed> all;
        synchronized (ProfilerThread.class) {
            all = RUNNING.values().stream()
                    .flatMap(thread -> thread.feeds.stream())
                    .toList();
        }
        awaitClosed(all);
    }

    private void run() {
        long lastFlush = System.nanoTime();
        do {
            try {
                Runnable task = tasks.poll(lastFlush + FLUSH_NANOS - System.nanoTime(), TimeUnit.NANOSECONDS);
                if (task != null) {
                    task.run();
                }
            } catch (InterruptedException byThePlugin) {
                // The thread is ours, and the events that are left must still be delivered.
            }
            if (tasks.isEmpty()) {
                stuck = false;
            }
            if (System.nanoTime() - lastFlush >= FLUSH_NANOS) {
                feeds.forEach(Feed::flush);
                lastFlush = System.nanoTime();
            }
        } while (!feeds.isEmpty() || !retire());
    }

    private boolean retire() {
        synchronized (ProfilerThread.class) {
            return feeds.isEmpty() && RUNNING.remove(profiler, this);
        }
    }

    /** Only a full heap or a broken logger ends the thread. Nobody waits for it then, and later ranks get a new one. */
    private void onFailure(Throwable failure) {
        synchronized (ProfilerThread.class) {
            RUNNING.remove(profiler, this);
        }
        // Nothing more is queued.
        waitingEvents.set(MAX_WAITING_EVENTS);
        tasks.clear();
        for (Feed feed : feeds) {
            feed.threw = true;
            feed.end();
        }
        Log.warning("the thread of the profiler " + name + " has failed, so its ranks are no longer profiled", failure);
    }

    /** One rank's events for this profiler. One thread at a time may add to it, and none of that waits. */
    final class Feed {
        private final Profiler.Rank rank;
        private long lost;

        // The thread's.
        private @Nullable Observer observer;
        private boolean threw;
        private boolean unflushed;

        private Feed(Profiler.Rank rank) {
            this.rank = rank;
        }

        /** The events complete {@code records} operations and steps, and {@code lostBefore} others never got this far. */
        void offer(List<ObserverCall> events, long records, long lostBefore) {
            lost += lostBefore;
            if (waitingEvents.get() >= MAX_WAITING_EVENTS) {
                lost += records;
                if (reportedLoss.compareAndSet(false, true)) {
                    Log.warning("the profiler " + name + " is " + Text.number(MAX_WAITING_EVENTS)
                            + " events behind, and misses those that come until it catches up");
                }
                return;
            }
            reportLost();
            if (!events.isEmpty()) {
                enqueue(events);
            }
        }

        void fail(CommunicationException failure) {
            enqueue(List.of(each -> each.failed(failure)));
        }

        void close() {
            reportLost();
            tasks.add(this::end);
        }

        private void end() {
            if (feeds.contains(this)) {
                deliver(Observer::closed);
                feeds.remove(this);
            }
        }

        private void reportLost() {
            long count = lost;
            if (count > 0) {
                lost = 0;
                enqueue(List.of(each -> each.lost(count)));
            }
        }

        private void enqueue(List<ObserverCall> events) {
            waitingEvents.addAndGet(events.size());
            tasks.add(() -> {
                for (int i = 0; i < events.size() && !threw; i++) {
                    deliver(events.get(i));
                }
                unflushed = true;
                waitingEvents.addAndGet(-events.size());
            });
        }

        private void open() {
            try {
                observer = Objects.requireNonNull(profiler.opened(rank), "opened() returned null");
                unflushed = true;
            } catch (Throwable e) {
                report(e);
            }
        }

        private void flush() {
            if (unflushed && !threw) {
                unflushed = false;
                deliver(Observer::flush);
            }
        }

        private void deliver(ObserverCall event) {
            try {
                if (observer != null) {
                    event.tell(observer);
                }
            } catch (Throwable e) {
                report(e);
            }
        }

        private void report(Throwable e) {
            if (!threw) {
                threw = true;
                Log.warning("the profiler " + name + " threw, and hears no more of " + this, e);
            }
        }

        private boolean isWorthWaiting() {
            return feeds.contains(this) && !stuck;
        }

        private void giveUp() {
            stuck = true;
            Log.warning(
                    "the profiler " + name + " has not finished with " + this + " after " + Waits.describe(CLOSE_LIMIT)
                            + ". It goes on in the background, and what it has not written at exit is lost");
        }

        @Override
        public String toString() {
            return "rank " + rank.rank() + " of communicator " + rank.communicator();
        }
    }
}
