package io.github.nccl4j.control.failure;

import io.github.nccl4j.control.status.StatusServer;
import io.github.nccl4j.text.Log;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** One daemon thread that patrols every job, and exists only while there are any. */
final class Watchdog {
    private static final long PERIOD_NANOS = 20_000_000;
    private static final List<Job> JOBS = new ArrayList<>();
    private static boolean running;
    private static volatile long roughNanoTime;

    private Watchdog() {}

    /** Returns {@link System#nanoTime} as of the last patrol, for paths that cannot afford to read the clock. */
    static long roughNanoTime() {
        return roughNanoTime;
    }

    static synchronized void add(Job job) {
        roughNanoTime = System.nanoTime();
        if (!running) {
            Thread.ofPlatform().daemon().name("nccl4j-watchdog").start(Watchdog::run);
            running = true;
        }
        JOBS.add(job);
    }

    static synchronized void remove(Job job) {
        JOBS.remove(job);
    }

    private static synchronized List<Job> jobs() {
        running = !JOBS.isEmpty();
        return List.copyOf(JOBS);
    }

    private static void run() {
        for (List<Job> jobs = jobs(); !jobs.isEmpty(); jobs = jobs()) {
            roughNanoTime = System.nanoTime();
            for (Job job : jobs) {
                try {
                    job.patrol();
                } catch (RuntimeException e) {
                    Log.warning("the watchdog could not check a job", e);
                }
            }
            StatusServer.openIfDue();
            LockSupport.parkNanos(PERIOD_NANOS);
            Thread.interrupted(); // nothing but the last job's end stops this thread
        }
    }
}
