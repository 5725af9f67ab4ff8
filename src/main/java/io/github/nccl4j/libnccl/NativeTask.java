package io.github.nccl4j.libnccl;

import io.github.nccl4j.sync.Waits;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Calls into libnccl that may block, on a daemon thread of their own, so that whoever waits for them can stop waiting.
 * A thread is never used twice, because some of libnccl's error paths leave its per-thread group open.
 */
final class NativeTask {
    /** libnccl searches the topology recursively on the calling thread, and expects the stack of a C program. */
    private static final long STACK_BYTES = 16L << 20;

    private static final Duration EXIT_LIMIT = Duration.ofSeconds(3);
    private static final long PARK_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    /** Those that are freeing a communicator. The CUDA runtime's exit handlers should not run under them. */
    private static final Set<NativeTask> FREEING = ConcurrentHashMap.newKeySet();

    static {
        try {
            Runtime.getRuntime().addShutdownHook(new Thread(NativeTask::awaitFreeing, "nccl4j-libnccl-exit"));
        } catch (IllegalStateException alreadyExiting) {
            // A communicator made by another shutdown hook is that hook's to close.
        }
    }

    private volatile boolean done;
    private volatile @Nullable Throwable thrown;

    private NativeTask() {}

    static NativeTask start(String name, Runnable body) {
        NativeTask task = new NativeTask();
        Thread.ofPlatform()
                .daemon()
                .stackSize(STACK_BYTES)
                .name("nccl4j-" + name)
                .start(() -> {
                    try {
                        body.run();
                    } catch (RuntimeException | Error e) {
                        task.thrown = e;
                    } finally {
                        task.done = true;
                        FREEING.remove(task);
                    }
                });
        return task;
    }

    /** Makes the JVM's exit wait for this task, for a few seconds. */
    NativeTask delayingExit() {
        FREEING.add(this);
        if (done) {
            FREEING.remove(this);
        }
        return this;
    }

    boolean isDone() {
        return done;
    }

    /** Waits through interrupts, which stay set, and returns whether the task has ended. */
    boolean awaitQuietly(Duration limit) {
        boolean interrupted = false;
        for (long start = System.nanoTime(); !done && System.nanoTime() - start < Waits.nanos(limit); ) {
            interrupted |= Thread.interrupted();
            LockSupport.parkNanos(PARK_NANOS);
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        return done;
    }

    /** Throws what the task threw, with the waiter's stack in place of one that says nothing. */
    void rethrow() {
        switch (thrown) {
            case RuntimeException e -> {
                e.fillInStackTrace();
                throw e;
            }
            case Error e -> throw e;
            case null, default -> {}
        }
    }

    private static void awaitFreeing() {
        long start = System.nanoTime();
        while (!FREEING.isEmpty() && System.nanoTime() - start < EXIT_LIMIT.toNanos()) {
            LockSupport.parkNanos(PARK_NANOS);
        }
    }
}
