package io.github.nccl4j;

import io.github.nccl4j.error.CommunicationException;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.RandomAccess;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;

/**
 * All ranks of a communicator that lives in one process, in rank order. The list cannot be changed, and any thread may
 * use it.
 *
 * <p>A blocking call waits for the other ranks, so give each rank a thread, as {@link #run} does. One thread can drive
 * them all with a {@link Group}, and on the ring engine also with the forms that take a stream or return a request.
 */
public final class LocalRanks extends AbstractList<Communicator> implements RandomAccess, AutoCloseable {
    private final List<Communicator> ranks;

    LocalRanks(List<Communicator> ranks) {
        this.ranks = List.copyOf(ranks);
    }

    @Override
    public Communicator get(int rank) {
        return ranks.get(rank);
    }

    @Override
    public int size() {
        return ranks.size();
    }

    /**
     * Runs the body for each rank on a thread of its own, and returns when all have ended. If one throws, the
     * communicator is failed so that the others do not wait for it, and that exception is thrown here. An interrupt is
     * passed on to every thread.
     */
    public void run(Consumer<Communicator> body) {
        Objects.requireNonNull(body, "body");
        Queue<Throwable> thrown = new ConcurrentLinkedQueue<>();
        List<Thread> threads = new ArrayList<>();
        for (Communicator comm : ranks) {
            Runnable guarded = () -> {
                try {
                    body.accept(comm);
                } catch (Throwable e) {
                    thrown.add(e);
                    comm.fail("threw " + e);
                }
            };
            threads.add(Thread.ofPlatform().name("nccl4j-rank-" + comm.rank()).start(guarded));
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

    private static void rethrowFirst(Queue<Throwable> thrown) {
        Throwable first = thrown.poll();
        if (first == null) {
            return;
        }
        // The other ranks' communication errors only echo the first.
        thrown.stream()
                .filter(other -> !(other instanceof CommunicationException) && !other.equals(first))
                .forEach(first::addSuppressed);
        switch (first) {
            case RuntimeException unchecked -> throw unchecked;
            case Error error -> throw error;
            default -> throw new IllegalStateException("a rank threw " + first, first);
        }
    }

    /** Closes every rank. */
    @Override
    public void close() {
        ranks.forEach(Communicator::close);
    }
}
