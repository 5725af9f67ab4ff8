package io.github.nccl4j.sync;

import io.github.nccl4j.error.Nccl4jException;
import io.github.nccl4j.text.Log;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** The one way to start a background thread. Whatever ends one, an {@link Error} too, reaches its owner. */
public final class Threads {
    /** Stands for any thread but the caller's. It is never started. */
    public static final Thread ANOTHER = Thread.ofVirtual().unstarted(() -> {});

    private static final String PREFIX = "nccl4j-";
    private static final Duration FULL_HEAP_PAUSE = Duration.ofMillis(50);
    private static final int FULL_HEAP_TRIES = 1200;

    private Threads() {}

    /**
     * Starts a daemon thread.
     *
     * @param onFailure gets what the body throws, on that thread. While the heap is too full for it, it is run again for
     *     up to a minute, so it must be idempotent.
     * @throws Nccl4jException if the system has no thread to give
     */
    public static Thread start(String name, Runnable body, Consumer<Throwable> onFailure) {
        return start(name, 0, body, onFailure);
    }

    /** The same with a stack of this size, or of the default for 0. */
    public static Thread start(String name, long stackBytes, Runnable body, Consumer<Throwable> onFailure) {
        Thread thread = Thread.ofPlatform()
                .daemon()
                .stackSize(stackBytes)
                .name(PREFIX + name)
                .unstarted(() -> {
                    try {
                        body.run();
                    } catch (Throwable e) {
                        report(onFailure, e);
                    }
                });
        try {
            thread.start();
        } catch (OutOfMemoryError e) {
            throw new Nccl4jException(
                    "cannot start the thread " + thread.getName() + ": " + e.getMessage()
                            + "; raise the limit on threads (ulimit -u, or the container's pids.max)",
                    e);
        }
        return thread;
    }

    /** Starts a daemon thread on which no rank depends, so that its failure is only logged. */
    public static Thread start(String name, Runnable body) {
        return start(name, body, failure -> Log.warning("the thread " + PREFIX + name + " has failed", failure));
    }

    /** Hands a failure to its handler, as {@link #start} does, for a thread that carries on afterwards. */
    public static void report(Consumer<Throwable> onFailure, Throwable failure) {
        for (int tries = 1; ; tries++) {
            try {
                onFailure.accept(failure);
                return;
            } catch (OutOfMemoryError | InternalError stillFull) {
                // The JDK wraps the former in the latter when it links a lambda.
                if (tries == FULL_HEAP_TRIES) {
                    throw stillFull;
                }
                sleep(FULL_HEAP_PAUSE);
            }
        }
    }

    /** Runs a body that mostly waits, on a virtual thread. The future gets whatever it throws. */
    public static CompletableFuture<Void> async(Runnable body) {
        return CompletableFuture.runAsync(body, Thread::startVirtualThread);
    }

    /** Waits for a thread that has been told to end, and returns whether it has. An earlier interrupt stays set, and is ignored. */
    public static boolean join(Thread thread, Duration limit) {
        boolean interrupted = Thread.interrupted();
        try {
            return thread.join(limit);
        } catch (InterruptedException e) {
            interrupted = true;
            return false;
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Runs the body when the JVM exits. */
    public static void atExit(String name, Runnable body) {
        Runtime.getRuntime().addShutdownHook(new Thread(body, PREFIX + name));
    }

    /** Rests a background thread between two rounds. An unpark or an interrupt ends the rest, and the latter is cleared. */
    public static void sleep(Duration period) {
        LockSupport.parkNanos(Waits.nanos(period));
        Thread.interrupted();
    }
}
