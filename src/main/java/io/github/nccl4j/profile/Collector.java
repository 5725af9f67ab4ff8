package io.github.nccl4j.profile;

import io.github.nccl4j.sync.Threads;
import io.github.nccl4j.text.Log;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** The one thread that looks at all profiled ranks, for as long as there are any. No plugin's code runs on it. */
final class Collector {
    private static final Duration PERIOD = Duration.ofMillis(5);
    private static final Queue<LaunchTracker> TRACKERS = new ConcurrentLinkedQueue<>();

    /** Guarded by the class. */
    private static boolean running;

    static {
        try {
            Threads.atExit("collector-exit", Collector::atExit);
        } catch (IllegalStateException exiting) {
            Log.warning("the JVM is exiting, so profilers hear the end only of communicators that are closed");
        }
    }

    private Collector() {}

    static synchronized void add(LaunchTracker tracker) {
        if (!running) {
            Threads.start("collector", Collector::run);
            running = true;
        }
        TRACKERS.add(tracker);
    }

    private static void run() {
        do {
            Threads.sleep(PERIOD);
            try {
                TRACKERS.removeIf(LaunchTracker::look);
            } catch (OutOfMemoryError heapFull) {
                // A look keeps its own failures, so none has begun. The next round tries again.
            }
        } while (isNeeded());
    }

    private static synchronized boolean isNeeded() {
        running = !TRACKERS.isEmpty();
        return running;
    }

    private static void atExit() {
        TRACKERS.forEach(LaunchTracker::abandon);
        ProfilerThread.awaitAll();
    }
}
