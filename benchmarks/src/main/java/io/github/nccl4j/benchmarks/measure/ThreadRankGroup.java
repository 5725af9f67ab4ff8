package io.github.nccl4j.benchmarks.measure;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A thread for each rank. They meet by spinning, so that they leave a barrier together. */
public final class ThreadRankGroup implements RankGroup {
    private static final int SPINS_BEFORE_YIELD = 20_000;

    private final int size;
    private final AtomicInteger arrived = new AtomicInteger();
    private final AtomicLong largest = new AtomicLong();
    private final AtomicLong meetings = new AtomicLong();
    private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
    private volatile long agreed;

    public ThreadRankGroup(int size) {
        this.size = size;
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public List<Integer> localRanks() {
        return IntStream.range(0, size).boxed().toList();
    }

    @Override
    public void run(IntConsumer body) {
        if (failure.getAndSet(null) != null) {
            arrived.set(0);
            largest.set(0);
        }
        List<Thread> threads = localRanks().stream()
                .map(rank -> Thread.ofPlatform()
                        .daemon()
                        .uncaughtExceptionHandler((thread, thrown) -> failure.compareAndSet(null, thrown))
                        .start(() -> body.accept(rank)))
                .toList();
        try {
            for (Thread thread : threads) {
                thread.join();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            failure.compareAndSet(null, e);
        }
        requireNoFailure();
    }

    @Override
    public long max(long mine) {
        long meeting = meetings.get();
        largest.accumulateAndGet(mine, Math::max);
        if (arrived.incrementAndGet() == size) {
            agreed = largest.getAndSet(0);
            arrived.set(0);
            meetings.incrementAndGet();
        }
        for (long spins = 0; meetings.get() == meeting; spins++) {
            if (spins < SPINS_BEFORE_YIELD) {
                Thread.onSpinWait();
            } else {
                requireNoFailure();
                yieldCore();
            }
        }
        return agreed;
    }

    @SuppressWarnings("ThreadPriorityCheck") // with more ranks than cores, the awaited rank needs this one's
    private static void yieldCore() {
        Thread.yield();
    }

    private void requireNoFailure() {
        Throwable thrown = failure.get();
        if (thrown != null) {
            throw new IllegalStateException("a rank failed: " + thrown, thrown);
        }
    }
}
