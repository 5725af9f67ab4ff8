package io.github.nccl4j.control.failure;

import io.github.nccl4j.sync.Threads;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** One daemon thread that inspects every job, and exists only while there are any. It waits for no other rank. */
public final class Watchdog {
    private static final Duration PERIOD = Duration.ofMillis(20);

    /** Replaced at each change, so that a round allocates nothing and a full heap does not disturb it. */
    private static volatile List<Job> jobs = List.of();

    private static volatile Runnable observer = () -> {};
    private static volatile long roughNanoTime;
    private static boolean running;

    private Watchdog() {}

    /** Returns {@link System#nanoTime} as of the last round, for paths that cannot afford to read the clock. */
    static long roughNanoTime() {
        return roughNanoTime;
    }

    public static List<Job> jobs() {
        return jobs;
    }

    /** Sets what runs after each round, and after each job's end on the thread that ended it. */
    public static void observe(Runnable action) {
        observer = action;
    }

    static synchronized Job add(Job job) {
        roughNanoTime = System.nanoTime();
        if (!running) {
            Threads.start("watchdog", Watchdog::run);
            running = true;
        }
        jobs = Stream.concat(jobs.stream(), Stream.of(job)).toList();
        return job;
    }

    static void remove(Job job) {
        synchronized (Watchdog.class) {
            jobs = jobs.stream().filter(other -> !other.equals(job)).toList();
        }
        observer.run();
    }

    private static synchronized boolean isNeeded() {
        running = !jobs.isEmpty();
        return running;
    }

    private static void run() {
        for (; isNeeded(); Threads.sleep(PERIOD)) {
            try {
                roughNanoTime = System.nanoTime();
                List<Job> all = jobs;
                for (int i = 0; i < all.size(); i++) {
                    all.get(i).inspect();
                }
                observer.run();
            } catch (Throwable triedAgainNextRound) {
                // A job latches what its inspection throws, and the observer logs its own. So the heap or stack is
                // full.
            }
        }
    }
}
