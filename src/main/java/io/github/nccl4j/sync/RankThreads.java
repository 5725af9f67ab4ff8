package io.github.nccl4j.sync;

import io.github.nccl4j.error.CommunicationException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.IntConsumer;

/** Runs the ranks of this process side by side. */
public final class RankThreads {
    private RankThreads() {}

    /**
     * Runs the body for each rank on a thread of its own, waits for all, and throws what the first of them threw. An
     * interrupt is passed on to every thread.
     *
     * @param onThrow runs on the thread that threw, so that it can end the others' waits
     */
    public static void run(int ranks, IntConsumer body, BiConsumer<Integer, Throwable> onThrow) {
        Queue<Throwable> thrown = new ConcurrentLinkedQueue<>();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < ranks; i++) {
            int rank = i;
            Consumer<Throwable> onFailure = failure -> {
                thrown.add(failure);
                onThrow.accept(rank, failure);
            };
            try {
                threads.add(Threads.start("rank-" + rank, () -> body.accept(rank), onFailure));
            } catch (RuntimeException | Error noThread) {
                // The ranks that have started would wait for this one.
                Threads.report(onFailure, noThread);
                threads.forEach(Thread::interrupt);
                break;
            }
        }
        joinAll(threads);
        rethrowFirst(thrown);
    }

    private static void joinAll(List<Thread> threads) {
        boolean interrupted = false;
        for (Thread thread : threads) {
            while (thread.isAlive()) {
                try {
                    thread.join();
                } catch (InterruptedException e) {
                    interrupted = true;
                    threads.forEach(Thread::interrupt);
                }
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** A communication error often only echoes another rank's exception, so any other kind comes before it. */
    private static void rethrowFirst(Queue<Throwable> thrown) {
        Throwable first = thrown.stream()
                .min(Comparator.comparing(CommunicationException.class::isInstance))
                .orElse(null);
        if (first == null) {
            return;
        }
        thrown.stream()
                .filter(other -> !(other instanceof CommunicationException)
                        && !other.toString().equals(first.toString()))
                .forEach(first::addSuppressed);
        switch (first) {
            case RuntimeException unchecked -> throw unchecked;
            case Error error -> throw error;
            default -> throw new IllegalStateException("a rank threw " + first, first);
        }
    }
}
