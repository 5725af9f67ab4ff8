package io.github.nccl4j.profile;

import io.github.nccl4j.text.Log;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** The one thread that looks at all profiled ranks, for as long as there are any. No plugin's code runs on it. */
final class Collector {
    private static final long PERIOD_NANOS = 5_000_000;

    /** Guarded by the class, like the two flags. */
    private static final List<LaunchTracker> FOLLOWERS = new ArrayList<>();

    private static boolean running;
    private static boolean hooked;

    private Collector() {}

    static synchronized void add(LaunchTracker follower) {
        FOLLOWERS.add(follower);
        if (!running) {
            Thread.ofPlatform().daemon().name("nccl4j-collector").start(Collector::run);
            running = true;
        }
        if (!hooked) {
            hooked = true;
            try {
                Runtime.getRuntime().addShutdownHook(new Thread(Collector::atExit, "nccl4j-collector-exit"));
            } catch (IllegalStateException exiting) {
                Log.warning("the JVM is exiting, so profilers hear the end only of communicators that are closed");
            }
        }
    }

    private static void run() {
        do {
            LockSupport.parkNanos(PERIOD_NANOS);
        } while (remove(snapshot().stream().filter(Collector::isOver).toList()));
    }

    private static boolean isOver(LaunchTracker follower) {
        try {
            return follower.look();
        } catch (RuntimeException | Error e) {
            Log.warning("a rank is no longer profiled", e);
            return true;
        }
    }

    private static synchronized List<LaunchTracker> snapshot() {
        return List.copyOf(FOLLOWERS);
    }

    /** Returns whether any are left. */
    private static synchronized boolean remove(List<LaunchTracker> over) {
        FOLLOWERS.removeAll(over);
        running = !FOLLOWERS.isEmpty();
        return running;
    }

    private static void atExit() {
        snapshot().forEach(LaunchTracker::abandon);
        ProfilerThread.awaitAll();
    }
}
