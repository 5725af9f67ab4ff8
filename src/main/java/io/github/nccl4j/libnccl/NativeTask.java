package io.github.nccl4j.libnccl;

import io.github.nccl4j.sync.Backoff;
import io.github.nccl4j.sync.Deadline;
import io.github.nccl4j.sync.FailureLatch;
import io.github.nccl4j.sync.Threads;
import io.github.nccl4j.sync.Waits;
import io.github.nccl4j.text.Log;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Calls into libnccl that may block, on a daemon thread of their own, so that whoever waits for them can stop waiting.
 * A thread is never used twice, because some of libnccl's error paths leave its per-thread group open.
 */
final class NativeTask {
    /** libnccl searches the topology recursively on the calling thread, and expects the stack of a C program. */
    private static final long STACK_BYTES = 16L << 20;

    private static final Duration EXIT_LIMIT = Duration.ofSeconds(3);

    /** Those that are freeing a communicator. The CUDA runtime's exit handlers should not run under them. */
    private static final Set<NativeTask> FREEING = ConcurrentHashMap.newKeySet();

    static {
        try {
            Threads.atExit(
                    "libnccl-exit",
                    () -> Waits.within(FREEING::isEmpty, "libnccl", EXIT_LIMIT, Backoff.PARK, FailureLatch.NONE));
        } catch (IllegalStateException alreadyExiting) {
            // A communicator made by another shutdown hook is that hook's to close.
        }
    }

    private final CompletableFuture<Boolean> done = new CompletableFuture<>();
    private volatile @Nullable Throwable thrown;

    /** Starts a task whose failure is logged, as well as thrown by {@link #rethrow}. */
    static NativeTask start(String name, Runnable body) {
        return start(name, body, failure -> Log.warning("the task " + name + " has failed", failure));
    }

    /** Throws as {@link Threads#start} does if there is no thread for it. */
    static NativeTask start(String name, Runnable body, Consumer<Throwable> onFailure) {
        NativeTask task = new NativeTask();
        Runnable run = () -> {
            body.run();
            task.done.complete(true);
        };
        Threads.start(name, STACK_BYTES, run, failure -> {
            try {
                onFailure.accept(failure);
            } finally {
                task.fail(failure);
            }
        });
        return task;
    }

    NativeTask fail(Throwable failure) {
        thrown = failure;
        done.complete(true);
        return this;
    }

    /** Runs the action on the task's thread when it ends, or on this one if it has. */
    void whenDone(Runnable action) {
        var _ = done.thenRun(action);
    }

    /** Makes the JVM's exit wait for this task, for a few seconds. */
    NativeTask delayingExit() {
        FREEING.add(this);
        whenDone(() -> FREEING.remove(this));
        return this;
    }

    boolean isDone() {
        return done.isDone();
    }

    /** Waits through interrupts, which stay set. It is for the moment that a thread which is giving up grants to libnccl. */
    void awaitQuietly(Duration limit) {
        boolean interrupted = false;
        for (Deadline deadline = Deadline.after(limit); !isDone() && !deadline.hasPassed(); ) {
            interrupted |= Thread.interrupted();
            Backoff.PARK.idle(System.nanoTime() - deadline.startNanos());
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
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
}
